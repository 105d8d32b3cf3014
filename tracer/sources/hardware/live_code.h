#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "tracer/decode/code_layout.h"
#include "tracer/decode/perf/kernel_record.h"
#include "tracer/sources/channel_modules.h"
#include "tracer/sources/hardware/filter_plan.h"
#include "tracer/sources/hardware/perf_system.h"

namespace branchfuzz {

/// The code that the traced processes have mapped, as the kernel's records tell it.
class LiveCode {
public:
    /// `filters` hears of all covered code.
    LiveCode(PerfSystem& system, abi::Channel& channel, ChannelModules& channel_modules,
             ModuleSet& modules, FilterPlan& filters)
        : system_(system),
          channel_(channel),
          channel_modules_(channel_modules),
          modules_(modules),
          filters_(filters) {}

    /// Forgets all processes but `kept`.
    void forget_processes(std::uint32_t kept = 0);
    void take(const perf::KernelRecord& record);
    const CodeLayout& layout_of(std::uint32_t pid) { return processes_[pid].layout; }

private:
    struct Process {
        CodeLayout layout;
        /// Unknown until it has mapped its program, which is the first code after an exec.
        std::optional<bool> is_launcher;
    };

    void add_mapping(const perf::KernelRecord& record);
    [[nodiscard]] std::string real_path_of(const perf::KernelRecord& record) const;

    PerfSystem& system_;
    abi::Channel& channel_;
    ChannelModules& channel_modules_;
    ModuleSet& modules_;
    FilterPlan& filters_;
    ModuleId vdso_ = ModuleId::none;
    std::map<std::uint32_t, Process> processes_;
};

}  // namespace branchfuzz
