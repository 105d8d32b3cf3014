/// Runs from a snapshot against fresh ones: that they are the same, and what they save.
#include <sched.h>

#include "engine/store/input_files.h"
#include "tests/bench/bench.h"
#include "tests/bench/digests.h"
#include "tests/bench/mutants.h"

namespace branchfuzz::testing {
namespace {

constexpr Duration kMutantTimeout = std::chrono::milliseconds(300);

/// Mutants of the queue of a short campaign.
std::vector<Bytes> varied_inputs(const BenchProgram& program, std::size_t count) {
    const TempFolder out("/dev/shm");
    run_or_throw(branchfuzz_command(
        {"fuzz", "-j1", "-i", program.seeds, "-o", out.path(), "-V", "3"}, program.command));
    const std::vector<InputFile> queue = list_inputs(out.path());
    std::vector<Bytes> inputs(count);
    for (std::size_t i = 0; i < count; ++i)
        inputs[i] = mutant_of(read_file(queue[i % queue.size()].path), 1 << 16, i);
    return inputs;
}

struct Discarder final : TraceSink {
    bool on_run_end(std::size_t /*index*/, const Outcome& /*outcome*/,
                    const EdgeCounts& /*counts*/) override {
        return true;
    }
};

std::unique_ptr<Tracer> tracer_for(const BenchProgram& program, Mode mode, ModuleSet& modules) {
    return make_local_tracer(LocalSource::soft, spec_for(program.command, mode), modules,
                             {.core = sched_getcpu()});
}

void check_sameness(const BenchProgram& program) {
    constexpr std::size_t kRuns = 10'000;
    constexpr std::size_t kNewProcesses = 100;
    const std::vector<Bytes> inputs = varied_inputs(program, kRuns);
    const std::vector<ByteView> views(inputs.begin(), inputs.end());
    ModuleSet modules;
    const auto digests = [&](Mode mode, std::size_t count) {
        Digests sink(modules);
        const auto tracer = tracer_for(program, mode, modules);
        tracer->run(std::span(views).last(count), kMutantTimeout, sink);
        if (tracer->describe().mode != mode) throw Error("{} left its mode", program.name);
        return sink.all;
    };
    const std::vector<std::uint64_t> restored = digests(Mode::snapshot, kRuns);
    for (const auto& [mode, count] : {std::pair(Mode::fork, kRuns), {Mode::exec, kNewProcesses}}) {
        std::size_t differing = 0;
        std::size_t slow = 0;
        auto ours = restored.end() - static_cast<long>(count);
        for (const std::uint64_t fresh : digests(mode, count)) {
            const bool timed_out = fresh == Digests::kTimedOut || *ours == Digests::kTimedOut;
            slow += timed_out ? 1 : 0;
            differing += *ours++ != fresh && !timed_out ? 1 : 0;
        }
        fmt::print("  {:<18} of {} in {} mode, {} differ and {} timed out\n", program.name, count,
                   name_of(mode), differing, slow);
    }
}

void compare_speeds(const BenchProgram& program) {
    const Bytes seed = read_file(program.seeds / program.seed);
    const std::vector<ByteView> inputs(500, seed);
    ModuleSet modules;
    const auto restoring = tracer_for(program, Mode::snapshot, modules);
    const auto forking = tracer_for(program, Mode::fork, modules);
    const auto speed_of = [&](Tracer& tracer) {
        Discarder sink;
        tracer.run(std::span(inputs).first(50), kMutantTimeout, sink);
        return static_cast<double>(inputs.size()) /
               seconds_of([&] { tracer.run(inputs, kMutantTimeout, sink); });
    };
    compare(
        program.name, "runs/s", 7, [&] { return speed_of(*restoring); },
        [&] { return speed_of(*forking); });
}

}  // namespace

void bench_snapshots() {
    const TempFolder folder;
    const std::vector<BenchProgram> programs = with_stb_image(folder);
    fmt::print("snapshots: against fork mode\n");
    for (const BenchProgram& program : programs) compare_speeds(program);
    fmt::print("snapshots: outcomes, edges and counts, against those of fresh runs\n");
    for (const BenchProgram& program : programs) check_sameness(program);
}

}  // namespace branchfuzz::testing
