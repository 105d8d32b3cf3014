#include "engine/fuzz/target_check.h"

#include <set>

#include "engine/store/crash_inputs.h"
#include "tracer/base/error.h"

namespace branchfuzz {
namespace {

/// Notices whether the target reads its input, or at least acts on its size.
class InputProbe final : public TraceSink {
public:
    using OnFirst = std::function<void(const Outcome&, const EdgeCounts&)>;

    /// `on_first` hears of the run of the first input.
    explicit InputProbe(OnFirst on_first) : on_first_(std::move(on_first)) {}

    bool on_run_end(std::size_t index, const Outcome& outcome, const EdgeCounts& run) override {
        if (outcome.kind == Outcome::Kind::refused && !outcome.input_touched) {
            throw Error("{}", outcome.refusal);
        }
        if (index == 0) on_first_(outcome, run);
        std::set<Edge> edges;
        for (std::size_t i = 0; i < run.counts.size() && !outcome.input_touched; ++i) {
            if (run.counts[i] != 0) edges.insert(run.edges[i]);
        }
        // The first two inputs are the same, which shows whether a difference means anything.
        const bool differs = outcome.kind == Outcome::Kind::exited && edges != last_;
        if (index == 1) repeats_ = !differs;
        matters_ = outcome.input_touched || (index > 1 && repeats_ && differs);
        last_ = std::move(edges);
        last_outcome_ = outcome;
        return !matters_ && outcome.kind != Outcome::Kind::timed_out;
    }

    [[nodiscard]] bool input_matters() const { return matters_; }
    [[nodiscard]] const Outcome& last_outcome() const { return last_outcome_; }

private:
    OnFirst on_first_;
    std::set<Edge> last_;
    Outcome last_outcome_;
    bool repeats_ = false;
    bool matters_ = false;
};

/// A seed, or else an input of the earlier queue. It is one byte with no name if none can be used.
struct FirstSeed {
    Bytes data{'0'};
    std::string name{};
};

FirstSeed find_first_seed(CampaignState& state) {
    std::vector<InputFile> files = state.options.seeds;
    if (!state.folder.queue().earlier().empty())
        files.push_back(state.folder.queue().earlier().front().file);
    for (const InputFile& file : files) {
        // The others are named when their turn comes.
        if (file.size > state.options.largest_input ||
            (!file.content && access(file.path.c_str(), R_OK) != 0))
            continue;
        if (auto data = read_seed(file, state.options.largest_input))
            return {std::move(*data), file.path.filename()};
    }
    return {};
}

/// Returns the campaign's time at the end of the first run, without that of a run that hangs.
Duration check_input_is_read(CampaignState& state, Worker& worker, const FirstSeed& seed) {
    const CampaignOptions& options = state.options;
    Tracer& tracer = worker.tracer();
    const Bytes byte{'0'};
    const Bytes page(std::min<std::size_t>(options.largest_input, 1 << 16), '0');
    const ByteView first = seed.data;

    Duration start_time{};
    InputProbe probe([&](const Outcome& outcome, const EdgeCounts& counts) {
        start_time =
            state.progress.elapsed() - (outcome.was_killed() ? outcome.real_time() : Duration{});
        // The seed is run again later, but it may never crash again.
        if (outcome.kind == Outcome::Kind::crashed && outcome.input_touched && !seed.name.empty() &&
            !options.find_module_problem(tracer.modules_seen()))
            worker.runner().investigate_seed(first, seed.name, outcome, counts);
    });
    tracer.run(std::array<ByteView, 4>{first, first, byte, page}, options.timeout, probe);
    if (probe.input_matters()) return start_time;
    const bool slow = probe.last_outcome().kind == Outcome::Kind::timed_out;
    throw Error(
        "{}\nIt {}{}.\n{}", options.ignored_input_message, describe(probe.last_outcome()),
        slow ? "; if it is only slow to start, raise -t" : "; --stderr FILE shows what it printed",
        kEnvironmentAdvice);
}

/// Runs inputs until each --module has been loaded. Before any is judged, since a crash's group
/// depends on what is covered.
void check_modules(CampaignState& state, Tracer& tracer) {
    const CampaignOptions& options = state.options;
    std::vector<InputFile> files = options.seeds;
    for (const Shelf::Item& item : state.folder.queue().earlier()) files.push_back(item.file);
    for (const InputFile& file : files) {
        if (!options.find_module_problem(tracer.modules_seen())) return;
        if (const auto input = read_seed(file, options.largest_input))
            run_for_outcome(tracer, *input, options.timeout);
    }
    if (const auto problem = options.find_module_problem(tracer.modules_seen()))
        throw Error("{}", *problem);
}

}  // namespace

CheckedTarget check_target(CampaignState& state, std::deque<Worker>& workers) {
    constexpr Duration kCostlyStart = std::chrono::milliseconds(500);
    FirstSeed seed = find_first_seed(state);
    const Duration start_time = check_input_is_read(state, workers.front(), seed);
    Tracer& tracer = workers.front().tracer();
    check_modules(state, tracer);
    // A campaign that counts runs is in no hurry, and may have to repeat.
    state.progress.starts_are_costly = start_time > kCostlyStart && !state.options.run_limit;

    CheckedTarget checked{std::move(seed.data), start_time};
    if (tracer.describe().mode == Mode::snapshot) {
        SnapshotCheck check(tracer, checked.seed, state.options.timeout);
        if (state.progress.starts_are_costly) {
            checked.snapshot_check = std::move(check);
        } else {
            state.snapshots_differ = check.differs_from(state.options.make_fresh_tracer);
            for (Worker& worker : workers) worker.follow_snapshot_check();
        }
    }
    // Only a late start needs it, and it may be large.
    if (!state.progress.starts_are_costly) checked.seed = Bytes();
    return checked;
}

}  // namespace branchfuzz
