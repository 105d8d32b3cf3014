#include "engine/fuzz/target_check.h"

#include <set>

#include "engine/feedback/snapshot_check.h"
#include "engine/store/crash_inputs.h"
#include "tracer/base/error.h"

namespace branchfuzz {
namespace {

/// Notices whether the target reads its input, or at least acts on its size.
class InputProbe final : public TraceSink {
public:
    using OnCrash = std::function<void(const Outcome&, const EdgeCounts&)>;

    /// `on_crash` hears of a crash on the first input.
    explicit InputProbe(OnCrash on_crash) : on_crash_(std::move(on_crash)) {}

    bool on_run_end(std::size_t index, const Outcome& outcome, const EdgeCounts& run) override {
        if (outcome.kind == Outcome::Kind::refused && !outcome.input_touched) {
            throw Error("{}", outcome.refusal);
        }
        if (index == 0 && outcome.kind == Outcome::Kind::crashed && outcome.input_touched)
            on_crash_(outcome, run);
        std::set<Edge> edges;
        for (std::size_t i = 0; i < run.counts.size(); ++i) {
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
    OnCrash on_crash_;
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
        if (file.size > state.options.largest_input || access(file.path.c_str(), R_OK) != 0)
            continue;
        if (auto data = read_seed(file, state.options.largest_input))
            return {std::move(*data), file.path.filename()};
    }
    return {};
}

void check_input_is_read(CampaignState& state, Worker& worker, const FirstSeed& seed) {
    const CampaignOptions& options = state.options;
    Tracer& tracer = worker.tracer();
    const Bytes byte{'0'};
    const Bytes page(std::min<std::size_t>(options.largest_input, 1 << 16), '0');
    const ByteView first = seed.data;

    // The seed is run again later, but it may never crash again.
    InputProbe probe([&](const Outcome& outcome, const EdgeCounts& counts) {
        if (!seed.name.empty() && !options.find_module_problem(tracer.modules_seen()))
            worker.runner().investigate_seed(first, seed.name, outcome, counts);
    });
    tracer.run(std::array<ByteView, 4>{first, first, byte, page}, options.timeout, probe);
    if (probe.input_matters()) return;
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

void check_snapshots(CampaignState& state, std::deque<Worker>& workers, ByteView seed) {
    Tracer& restored = workers.front().tracer();
    if (restored.describe().mode != Mode::snapshot ||
        !do_snapshots_differ(restored, *state.options.make_fresh_tracer(), seed,
                             state.options.timeout))
        return;
    for (Worker& worker : workers) worker.give_up_snapshots(kSnapshotsDiffer);
}

}  // namespace

void check_target(CampaignState& state, std::deque<Worker>& workers) {
    const FirstSeed seed = find_first_seed(state);
    check_input_is_read(state, workers.front(), seed);
    check_modules(state, workers.front().tracer());
    check_snapshots(state, workers, seed.data);
}

}  // namespace branchfuzz
