#include "tracer/sources/hardware/self_test.h"

#include <fmt/format.h>
#include <sched.h>

#include <map>
#include <sstream>

#include "tracer/base/error.h"
#include "tracer/base/spawn.h"
#include "tracer/sources/hardware/perf_system.h"

namespace branchfuzz {
namespace {

/// Counts by the offsets of both ends, from the start of the code.
using Edges = std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t>;

struct Collector final : TraceSink {
    explicit Collector(const ModuleSet& known) : modules(known) {}

    bool on_run_end(std::size_t /*index*/, const Outcome& outcome, const EdgeCounts& run) override {
        whole = outcome.trace_whole;
        edges.clear();
        for (std::size_t i = 0; i < run.counts.size(); ++i) {
            if (run.counts[i] == 0) continue;
            const auto& [from, to] = run.edges[i];
            const std::uint32_t start = modules.at(from.module).image.segments().at(0).offset;
            edges[{from.offset - start, to.offset - start}] = run.counts[i];
        }
        return true;
    }

    const ModuleSet& modules;
    Edges edges;
    bool whole = false;
};

/// `list` is such as `0-3,8`.
std::optional<int> first_allowed(const std::string& list, const cpu_set_t& allowed) {
    std::istringstream text(list);
    for (int first = 0; text >> first; text.ignore()) {
        int last = first;
        if (text.peek() == '-') text.ignore() >> last;
        for (int core = first; core <= std::min(last, CPU_SETSIZE - 1); ++core) {
            if (CPU_ISSET(core, &allowed)) return core;
        }
    }
    return std::nullopt;
}

/// On a hybrid CPU, a core of each kind that this process may use; else any core.
std::vector<int> cores_to_test() {
    cpu_set_t allowed{};
    sched_getaffinity(0, sizeof allowed, &allowed);
    std::vector<int> cores;
    for (const std::string kind : {"cpu_core", "cpu_atom"}) {
        const auto list = PerfSystem::current().read_text("/sys/devices/" + kind + "/cpus");
        if (const auto core = first_allowed(list.value_or(""), allowed)) cores.push_back(*core);
    }
    return cores.empty() ? std::vector{-1} : cores;
}

void test_on(int core, LocalSource source, Mode mode) {
    const Edges expected{{{0x18, 0x30}, 150},
                         {{0x18, 0x1a}, 50},
                         {{0x20, 0x50}, 50},
                         {{0x38, 0x10}, 199},
                         {{0x38, 0x3a}, 1}};
    ModuleSet modules;
    const bool persists = mode == Mode::persistent;
    const TargetSpec spec{
        .command = {helper_path(persists ? "branchfuzz-probe.so" : "branchfuzz-probe")},
        .base_folder = "/",
        .mode = mode,
        .feed = persists ? &Feed::harness() : &Feed::file()};
    const auto tracer = make_local_tracer(source, spec, modules, {core});
    Collector collector(modules);
    // Later runs have filters if there are any, and an event that earlier ones have used.
    for (int round = 0; round < 4; ++round) {
        const ByteView input;
        // Hardware that works loses a part of a trace now and then.
        constexpr int kMostTries = 3;
        for (int tries = 0; tries < kMostTries; ++tries) {
            tracer->run({&input, 1}, std::chrono::seconds(10), collector);
            if (collector.whole || collector.edges.empty()) break;
        }
        if (collector.edges == expected && collector.whole) continue;
        throw Error(
            "its self-test in {} mode{} gave {}.\nA hypervisor or a debugger may be using the "
            "hardware. Use --tracer soft.",
            name_of(mode), core >= 0 ? fmt::format(" on core {}", core) : "",
            collector.edges.empty() ? "no trace"
            : !collector.whole      ? "a trace with gaps"
                                    : "wrong edges");
    }
}

}  // namespace

std::optional<std::string> find_tracer_problem(LocalSource source) {
    try {
        for (const int core : cores_to_test()) {
            for (const Mode mode : {Mode::fork, Mode::exec, Mode::persistent, Mode::snapshot})
                test_on(core, source, mode);
        }
    } catch (const Error& error) {
        return error.what();
    }
    return std::nullopt;
}

}  // namespace branchfuzz
