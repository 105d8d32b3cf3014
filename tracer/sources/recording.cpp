#include "tracer/sources/recording.h"

#include <fmt/format.h>

#include <queue>

#include "tracer/base/error.h"
#include "tracer/base/log.h"
#include "tracer/decode/bts_decoder.h"
#include "tracer/decode/edge_tally.h"
#include "tracer/decode/parallel_counter.h"
#include "tracer/decode/perf/buffer_reader.h"
#include "tracer/decode/pt_history.h"
#include "tracer/decode/pt_splicer.h"
#include "tracer/sources/gap_report.h"
#include "tracer/sources/recorded_code.h"

namespace branchfuzz {
namespace {

using perf::BufferReader;

class Player {
public:
    Player(const RecordingSpec& spec, ModuleSet& modules, TraceSink& sink)
        : sink_(sink),
          wants_(sink.wants()),
          file_(spec.trace),
          index_(perf::read_recording_index(file_)),
          code_(spec, index_, modules),
          tally_(wants_.has_arrivals()) {
        if (index_.is_raw && spec.images.empty()) {
            throw Error(
                "{} is no perf.data, and raw PT cannot be decoded without its code.\nAdd "
                "--image FILE@ADDRESS for each file that ran.",
                shown(spec.trace));
        }
        const DecodeOptions options{spec.cpu ? spec.cpu : index_.cpu, wants_.has_arrivals(),
                                    [this](const Gap& gap) { gaps_.add(gap); }};
        if (index_.format == perf::TraceFormat::bts) {
            decoder_ = &bts_.emplace(modules, wants_.has_order() ? sink : tally_, options);
        } else if (wants_.has_order()) {
            decoder_ = &history_.emplace(modules, sink, PtHistory::kDefaultPieceSize, options);
        } else {
            decoder_ = &counter_.emplace(modules, options, spec.threads);
        }
    }

    void play() {
        for (const perf::RecordingIndex::Buffer& buffer : index_.buffers)
            streams_.push_back({BufferReader(file_, index_, buffer, wants_.has_order())});
        merge();
        if (bts_) bts_->end_threads(std::nullopt);
        decoder_->finish();
        report();
        const Outcome outcome{.trace_whole = gaps_.count() == 0, .input_touched = true};
        if (counter_) {
            give_totals(counter_->take_totals(), outcome);
        } else {
            sink_.on_run_end(0, outcome, tally_.counts());
        }
    }

private:
    struct Stream {
        BufferReader reader;
        PtSplicer splicer;
    };

    /// A thread moves between CPUs, so only time gives its order. Counts need none.
    void merge() {
        using Entry = std::pair<std::uint64_t, Stream*>;
        std::priority_queue<Entry, std::vector<Entry>, std::greater<>> waiting;
        const auto turn_of = [&](const Stream& stream) {
            return wants_.has_order() && index_.is_timed ? stream.reader.when() : 0;
        };
        for (Stream& stream : streams_) waiting.emplace(turn_of(stream), &stream);
        while (!waiting.empty()) {
            Stream& stream = *waiting.top().second;
            waiting.pop();
            if (play_slice(stream)) waiting.emplace(turn_of(stream), &stream);
        }
    }

    bool play_slice(Stream& stream) {
        const BufferReader::Owner owner = stream.reader.owner();
        const PtClock clock = stream.reader.clock();
        const std::optional<BufferReader::Slice> slice = stream.reader.next();
        if (!slice) return false;
        if (slice->follows_loss) {
            gaps_.note_source(slice->file_offset, 0);
            stream.splicer.lose_context();
            decoder_->insert({Event::Kind::gap});
        }
        if (slice->bytes.empty()) return true;

        const bool new_thread = owner.turn.tid != owner_.turn.tid && !counter_;
        if (&stream != current_ || owner.epoch != owner_.epoch || new_thread) {
            stream.splicer.cut();
            if (new_thread) decoder_->insert({Event::Kind::thread, {}, owner.turn.tid});
            decoder_->set_layout(code_.layout_of(owner.epoch));
            if (history_ && wants_.has_time()) history_->set_clock(clock);
            current_ = &stream;
            owner_ = owner;
        }
        feed(stream.splicer, *slice);
        return true;
    }

    void feed(PtSplicer& splicer, const BufferReader::Slice& slice) {
        const auto output = [&](ByteView bytes) {
            // The splicer changes only the start of a slice, so the ends agree.
            const std::uint64_t end = slice.file_offset + slice.bytes.size();
            gaps_.note_source(end - std::min<std::uint64_t>(bytes.size(), end), bytes.size());
            decoder_->feed(bytes);
        };
        has_psb_ = has_psb_ || find_psb(slice.bytes) < slice.bytes.size();
        bts_ || index_.is_raw ? output(slice.bytes) : splicer.feed(slice.bytes, output);
    }

    void report() {
        const std::string name = shown(file_.path());
        if (index_.is_raw && !has_psb_) {
            throw Error(
                "{} is no perf.data, and has no PSB packet from which PT could be "
                "decoded.\nCheck that it is the trace, and whole.",
                name);
        }
        for (const std::uint64_t offset : index_.damage) gaps_.add_at(Gap::Cause::corrupt, offset);
        for (const std::uint64_t offset : index_.lost_records)
            gaps_.add_at(Gap::Cause::lost, offset);
        if (gaps_.count() != 0) {
            warn(fmt::format("{} has {} gap{}, across which no edge is made:{}", name,
                             gaps_.count(), gaps_.count() == 1 ? "" : "s",
                             gaps_.describe([&](ModuleId id) { return code_.explain(id); })));
        }
        if (index_.mixes_threads) {
            warn(
                fmt::format("{} has no time stamps, so its threads cannot be told apart.\nRecord "
                            "with --per-thread, or with PT's default settings.",
                            name));
        }
    }

    void give_totals(std::vector<ParallelCounter::Total> totals, const Outcome& outcome) {
        std::vector<Edge> edges;
        edges.reserve(totals.size());
        for (const ParallelCounter::Total& total : totals) edges.push_back(total.edge);
        for (std::size_t run = 0;; ++run) {
            std::vector<std::uint32_t> counts;
            for (ParallelCounter::Total& total : totals) {
                counts.push_back(std::min<std::uint64_t>(total.count, UINT32_MAX));
                total.count -= counts.back();
            }
            if (!sink_.on_run_end(run, outcome, {edges, counts})) return;
            if (std::ranges::count(counts, UINT32_MAX) == 0) return;
        }
    }

    TraceSink& sink_;
    Wants wants_;
    perf::TraceFile file_;
    perf::RecordingIndex index_;
    RecordedCode code_;
    GapReport gaps_;

    EdgeTally tally_;
    std::optional<BtsDecoder> bts_;
    std::optional<PtHistory> history_;
    std::optional<ParallelCounter> counter_;
    StreamDecoder* decoder_ = nullptr;

    std::vector<Stream> streams_;
    /// What the decoder was last fed from.
    const Stream* current_ = nullptr;
    BufferReader::Owner owner_;
    bool has_psb_ = false;
};

}  // namespace

void play_recording(const RecordingSpec& spec, ModuleSet& modules, TraceSink& sink) {
    Player(spec, modules, sink).play();
}

}  // namespace branchfuzz
