#include "engine/coverage/corpus_runner.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>
#include <csignal>
#include <map>
#include <mutex>

#include "engine/coverage/core_watch.h"
#include "engine/store/crash_inputs.h"
#include "tracer/base/progress_bar.h"

namespace branchfuzz {
namespace {

/// Collects a run of one tracer, and passes it on in the indices of the corpus.
class Collector final : public TraceSink {
public:
    explicit Collector(Arrivals arrivals) : arrivals_(arrivals) {}

    [[nodiscard]] const std::optional<Outcome>& outcome() const { return outcome_; }

    [[nodiscard]] Wants wants() const override {
        return (arrivals_ == Arrivals::with ? Wants::arrivals
                                            : Wants::counts)(Wants::StartUp::included);
    }

    // A long recording ends several runs, whose counts add up.
    bool on_run_end(std::size_t /*index*/, const Outcome& outcome, const EdgeCounts& run) override {
        if (run.edges.size() > edges_.size())
            edges_.insert(edges_.end(), run.edges.begin() + std::ssize(edges_), run.edges.end());
        counts_.resize(edges_.size());
        for (std::uint32_t own = 0; own < run.counts.size(); ++own) {
            if (run.counts[own] == 0) continue;
            if (counts_[own] == 0) hits_.push_back({own, 0});
            counts_[own] += run.counts[own];
        }
        for (const EdgeCounts::Excess& more : run.excess) counts_[more.index] += more.count;
        const bool was_whole = !outcome_ || outcome_->trace_whole;
        outcome_ = outcome;
        outcome_->trace_whole = was_whole && outcome.trace_whole;
        return true;
    }

    void pass_on(std::uint32_t input, InputResult& result, DenseIndex<Edge>& table,
                 const RunReader& reader, bool is_doubtful = false) {
        while (indices_.size() < edges_.size())
            indices_.push_back(table.intern(edges_[indices_.size()]));
        for (EdgeHit& hit : hits_) hit = {indices_[hit.edge], std::exchange(counts_[hit.edge], 0)};
        Outcome outcome = std::exchange(outcome_, std::nullopt).value_or(Outcome{});
        reader({input, result.file, outcome, hits_, table.keys(), is_doubtful});
        hits_.clear();
        outcome.crash.files = std::vector<LoadedFile>();
        outcome.conversation = Conversation();
        result.outcome = std::move(outcome);
    }

private:
    Arrivals arrivals_;
    /// These three are in the tracer's order.
    std::vector<Edge> edges_;
    std::vector<std::uint64_t> counts_;
    std::vector<EdgeIndex> indices_;
    std::vector<EdgeHit> hits_;
    std::optional<Outcome> outcome_;
};

bool may_be_due_to_load(const Outcome& outcome, Duration timeout, const CoreWatch& watch) {
    // A sleep is skipped, so one that lasts the whole timeout takes no time.
    if (outcome.kind == Outcome::Kind::timed_out)
        return outcome.skipped < timeout && !watch.had_core();
    return outcome.was_killed() || outcome.status == 128 + SIGKILL;
}

}  // namespace

void mark_duplicates(std::vector<InputResult>& results) {
    std::map<std::pair<std::size_t, std::uint64_t>, std::uint32_t> firsts;
    for (std::uint32_t input = 0; input < results.size(); ++input) {
        InputResult& result = results[input];
        if (!result.outcome) continue;
        const auto [first, is_new] = firsts.try_emplace({result.file.size, result.hash}, input);
        if (!is_new) result.duplicate_of = first->second;
    }
}

std::string InputResult::describe_outcome() const {
    if (!outcome) return "skipped";
    return is_end_known ? describe(*outcome) : "recorded";
}

std::vector<InputResult> CorpusRunner::run(const std::vector<InputFile>& files, Arrivals arrivals,
                                           const RunReader& reader) const {
    std::vector<InputResult> results;
    results.reserve(files.size());
    for (const InputFile& file : files) results.push_back({file});
    ProgressBar progress("running inputs", files.size());
    std::atomic<std::uint32_t> next{0};
    std::mutex reading;
    DenseIndex<Edge> table;

    const auto work = [&](std::size_t worker) {
        Collector collector(arrivals);
        CoreWatch watch(timeout);
        for (std::uint32_t input = next++; input < files.size(); input = next++) {
            // Another worker has thrown.
            if (tbb::is_current_task_group_canceling()) return;
            if (const std::optional<Bytes> data = read_seed(files[input], largest_input)) {
                const ByteView bytes = *data;
                results[input].hash = hash_bytes(bytes);
                watch.before_run();
                tracers[worker]->run({&bytes, 1}, timeout, collector);
                const std::optional<Outcome>& outcome = collector.outcome();
                const bool is_doubtful = outcome && may_be_due_to_load(*outcome, timeout, watch);
                const std::scoped_lock held(reading);
                collector.pass_on(input, results[input], table, reader, is_doubtful);
            }
            progress.advance();
        }
    };
    const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, tracers.size());
    tbb::task_arena(static_cast<int>(tracers.size())).execute([&] {
        tbb::parallel_for(std::size_t{0}, tracers.size(), work, tbb::simple_partitioner());
    });
    mark_duplicates(results);
    return results;
}

std::vector<InputResult> read_recording(const InputFile& file,
                                        const std::function<void(TraceSink&)>& play,
                                        Arrivals arrivals, const RunReader& reader) {
    Collector collector(arrivals);
    play(collector);
    InputResult result{file};
    DenseIndex<Edge> table;
    collector.pass_on(0, result, table, reader);
    result.is_end_known = result.outcome && result.outcome->kind != Outcome::Kind::exited;
    return {result};
}

}  // namespace branchfuzz
