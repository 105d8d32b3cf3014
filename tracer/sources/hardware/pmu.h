#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tracer/decode/cpu_model.h"
#include "tracer/decode/perf/file_format.h"
#include "tracer/decode/pt_clock.h"
#include "tracer/sources/hardware/perf_system.h"

namespace branchfuzz {

/// A tracing unit, as the kernel describes it in sysfs.
struct Pmu {
    /// Throws an Error that gives the cause and the remedy if the kernel has none.
    static Pmu find(PerfSystem& system, perf::TraceFormat format);

    /// "pt" or "bts".
    [[nodiscard]] std::string name() const;

    perf::TraceFormat format = perf::TraceFormat::pt;
    std::uint32_t type = 0;
    /// Branches, with a packet for each return, so that no state outlasts a system call.
    std::uint64_t config = 0;
    /// What timing adds to that.
    std::uint64_t timing_config = 0;
    ClockRates rates;
    std::size_t filters = 0;
    CpuModel cpu;
};

/// A worker has one event for its runs and one for its findings, and a command has one more.
constexpr std::size_t events_of(std::size_t workers) {
    return (2 * workers) + 1;
}

/// How many bytes of buffers each of those may have.
std::size_t share_of_locked_memory(PerfSystem& system, std::size_t workers);

/// Why perf_event_open failed with `error`, and on the next line the remedy.
std::string explain_open_error(PerfSystem& system, const Pmu& pmu, int error);

}  // namespace branchfuzz
