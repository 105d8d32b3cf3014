#include "tracer/sources/run_decoder.h"

#include "tracer/base/error.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kLongestKeptRun = 32 << 20;
constexpr std::size_t kLongestStartUp = 512 << 20;
/// A byte holds eight branches at most.
constexpr std::size_t kBytesBetweenSamples = 16 << 20;

}  // namespace

void RunDecoder::restart(const Extras& extras) {
    abandon_run();
    start_up_ = {};
    sink_ = nullptr;
    extras_ = extras;
}

void RunDecoder::begin_run(TraceSink& sink) {
    sink_ = &sink;
    run_.clear();
    run_is_kept_ = true;
    lost_trace_ = false;
    if (!sink.wants().has_order()) start_decoding();
}

EdgeCounts RunDecoder::end_run(Outcome& outcome) {
    if (decoder_ == nullptr) start_decoding();
    if (start_up_gaps_ + finish(*std::exchange(decoder_, nullptr), outcome) != 0)
        outcome.trace_whole = false;
    if (std::exchange(ordered_, nullptr)) return {};
    return long_counts_.complete(counts());
}

EdgeCounts RunDecoder::counts() {
    if (pt_counter_) return pt_counter_->counts();
    return bts_tally_ ? bts_tally_->counts() : EdgeCounts{};
}

void RunDecoder::clear() {
    long_counts_.clear();
    bytes_since_sample_ = 0;
    if (pt_counter_) pt_counter_->clear_counts();
    if (bts_tally_) bts_tally_->clear_counts();
}

bool RunDecoder::replay_last_run(TraceSink& sink, const Outcome& outcome) {
    if (!run_is_kept_) return false;
    const std::unique_ptr<StreamDecoder> decoder = make_ordered(sink);
    start_up_.play(*decoder);
    const std::size_t gaps = decoder->finish();
    run_.play(*decoder);
    Outcome replayed = outcome;
    if (gaps + finish(*decoder, outcome) != 0) replayed.trace_whole = false;
    sink.on_run_end(0, replayed, {});
    return true;
}

void RunDecoder::abandon_run() {
    if (decoder_ != nullptr && !ordered_) decoder_->finish();
    decoder_ = nullptr;
    ordered_.reset();
    clear();
}

template <typename Give>
void RunDecoder::give(Give give_to) {
    if (sink_ == nullptr) {
        if (start_up_.size() > kLongestStartUp) {
            throw Error(
                "the program's start-up leaves over 512 MiB of trace, which is too much to "
                "keep.\nUse --mode exec, or cover less with --module.");
        }
        give_to(start_up_);
        return;
    }
    if (run_is_kept_ && run_.size() > kLongestKeptRun) {
        if (decoder_ == nullptr) start_decoding();
        run_is_kept_ = false;
        run_ = {};
    }
    if (run_is_kept_) give_to(run_);
    if (decoder_ != nullptr) give_to(*decoder_);
}

void RunDecoder::feed(ByteView bytes) {
    give([&](StreamDecoder& to) { to.feed(bytes); });
    if (decoder_ == nullptr || ordered_) return;
    bytes_since_sample_ += bytes.size();
    if (bytes_since_sample_ < kBytesBetweenSamples) return;
    bytes_since_sample_ = 0;
    long_counts_.sample(counts().counts);
}

void RunDecoder::insert(const Event& event) {
    give([&](StreamDecoder& to) { to.insert(event); });
}

void RunDecoder::set_layout(const CodeLayout& layout) {
    give([&](StreamDecoder& to) { to.set_layout(layout); });
}

std::unique_ptr<StreamDecoder> RunDecoder::make_ordered(TraceSink& sink) const {
    if (format_ == perf::TraceFormat::bts) return std::make_unique<BtsDecoder>(modules_, sink);
    auto history = std::make_unique<PtHistory>(modules_, sink, PtHistory::kDefaultPieceSize,
                                               DecodeOptions{cpu_});
    if (extras_.rates && sink.wants().has_time()) history->set_clock(PtClock(*extras_.rates));
    return history;
}

void RunDecoder::start_decoding() {
    const Wants wants = sink_->wants();
    if (wants.has_order()) {
        ordered_ = make_ordered(*sink_);
        decoder_ = ordered_.get();
    } else if (format_ == perf::TraceFormat::pt) {
        const auto on_gap = [this](const Gap& gap) {
            lost_trace_ = lost_trace_ || gap.cause == Gap::Cause::lost;
        };
        if (!pt_counter_)
            pt_counter_.emplace(modules_, DecodeOptions{cpu_, wants.has_arrivals(), on_gap});
        decoder_ = &*pt_counter_;
    } else {
        if (!bts_counter_) bts_counter_.emplace(modules_, bts_tally_.emplace(wants.has_arrivals()));
        decoder_ = &*bts_counter_;
    }
    start_up_gaps_ = 0;
    if (wants.has_start_up()) {
        start_up_.play(*decoder_);
        start_up_gaps_ = decoder_->finish();
    }
    run_.play(*decoder_);
}

std::size_t RunDecoder::finish(StreamDecoder& decoder, const Outcome& outcome) const {
    // BTS has no record of where a thread ended, and a killed one may have been anywhere.
    if (format_ == perf::TraceFormat::bts && !extras_.tells_stops && !outcome.was_killed()) {
        const bool crashed = outcome.kind == Outcome::Kind::crashed;
        static_cast<BtsDecoder&>(decoder).end_threads(
            crashed ? std::optional(outcome.crash.location) : std::nullopt);
    }
    return decoder.finish();
}

}  // namespace branchfuzz
