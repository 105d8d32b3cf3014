/// On real applications, runs from a snapshot give the outcomes, edges and counts of fresh ones.
#include <sched.h>

#include <algorithm>
#include <random>
#include <set>

#include "tests/bench/applications.h"
#include "tests/bench/bench.h"
#include "tests/bench/digests.h"
#include "tests/bench/mutants.h"
#include "tracer/process/launchers.h"

namespace branchfuzz::testing {
namespace {

constexpr std::size_t kDistinctInputs = 20;
constexpr std::size_t kRestoredRuns = 2000;
constexpr Duration kApplicationTimeout = std::chrono::seconds(10);

/// One application's runs in new processes, and from a snapshot.
class Comparison {
public:
    explicit Comparison(const Application& application)
        : inputs_(seed_and_mutants(read_file(application.seed))),
          launchers_(
              find_launchers(spec_for(application.command), inputs_.front(), kApplicationTimeout)),
          fresh_(tracer_in(Mode::exec, application)),
          restored_(tracer_in(Mode::snapshot, application)) {}

    /// Prints the rest of the application's line, and returns whether all is as it should be.
    bool holds() {
        Digests expected(modules_);
        fresh_->run(std::vector<ByteView>(inputs_.begin(), inputs_.end()), kApplicationTimeout,
                    expected);
        const std::vector<std::size_t> order = shuffled_rounds(expected.all);
        std::vector<ByteView> batch(order.size());
        std::ranges::transform(order, batch.begin(),
                               [&](std::size_t input) { return ByteView(inputs_[input]); });
        Digests actual(modules_);
        restored_->run(batch, kApplicationTimeout, actual);

        std::vector<std::size_t> differing;
        for (std::size_t i = 0; i < order.size(); ++i) {
            if (actual.all.at(i) != expected.all[order[i]]) differing.push_back(i);
        }
        const Tracer::Description description = restored_->describe();
        fmt::print("{} of {} runs differ, in {} mode; the inputs take {} paths\n", differing.size(),
                   order.size(), name_of(description.mode),
                   std::set(expected.all.begin(), expected.all.end()).size());
        if (!description.mode_reason.empty())
            fmt::print("    because {}\n", description.mode_reason);
        if (!differing.empty()) explain(differing.front(), order[differing.front()]);
        return differing.empty() && description.mode == Mode::snapshot;
    }

private:
    static std::vector<Bytes> seed_and_mutants(const Bytes& seed) {
        std::vector<Bytes> inputs(kDistinctInputs, seed);
        for (std::size_t i = 1; i < inputs.size(); ++i)
            inputs[i] = mutant_of(seed, 2 * seed.size(), i);
        return inputs;
    }

    /// Indices of the inputs that did not time out. Each comes after many different ones, so that
    /// what one run leaves for the next shows.
    static std::vector<std::size_t> shuffled_rounds(const std::vector<std::uint64_t>& digests) {
        if (digests.at(0) == Digests::kTimedOut) throw Error("its seed times out.");
        std::vector<std::size_t> order;
        for (std::size_t i = 0; order.size() < kRestoredRuns; i = (i + 1) % digests.size()) {
            if (digests[i] != Digests::kTimedOut) order.push_back(i);
        }
        std::ranges::shuffle(order, std::mt19937(1));
        return order;
    }

    std::unique_ptr<Tracer> tracer_in(Mode mode, const Application& application) {
        TargetSpec spec = spec_for(application.command, mode);
        spec.launchers = launchers_;
        return make_local_tracer(LocalSource::soft, spec, modules_, {.core = sched_getcpu()});
    }

    void explain(std::size_t run_index, std::size_t input) {
        const auto record = [&](Tracer& tracer) {
            Recorder recorder(modules_, false);
            const std::string text(inputs_[input].begin(), inputs_[input].end());
            recorder.run(tracer, text, kApplicationTimeout);
            return std::pair(describe(recorder.outcome), recorder.edges);
        };
        const auto first = record(*fresh_);
        const bool repeats = record(*fresh_) == first;
        auto restored = record(*restored_);
        for (std::size_t run = 0; run < kRestoredRuns && restored == first; ++run)
            restored = record(*restored_);
        fmt::print("    The first is run {}, of input {}, whose fresh runs {}.\n", run_index, input,
                   repeats ? "repeat" : "differ too");
        fmt::print("    Again, fresh against restored: {} against {}\n{}", first.first,
                   restored.first, differences(first.second, restored.second));
    }

    std::vector<Bytes> inputs_;
    Launchers launchers_;
    ModuleSet modules_;
    std::unique_ptr<Tracer> fresh_;
    std::unique_ptr<Tracer> restored_;
};

}  // namespace

void bench_application_snapshots() {
    const TempFolder folder;
    const std::vector<Application> applications = prepare_applications(folder);
    fmt::print("application-snapshots: outcomes, edges and counts, against a new process's\n");
    int failures = 0;
    for (const Application& application : applications) {
        fmt::print("  {:<13} ", application.name);
        try {
            failures += Comparison(application).holds() ? 0 : 1;
        } catch (const Error& error) {
            fmt::print("{}\n", error.what());
            ++failures;
        }
    }
    if (failures > 0) throw Error("{} of the applications failed the check.", failures);
}

}  // namespace branchfuzz::testing
