#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tracer/base/descriptor.h"
#include "tracer/decode/code_layout.h"
#include "tracer/decode/perf/kernel_record.h"
#include "tracer/sources/channel_modules.h"

namespace branchfuzz {

/// The code that the traced processes have mapped, as the kernel's records tell it.
class LiveCode {
public:
    LiveCode(abi::Channel& channel, ChannelModules& channel_modules, ModuleSet& modules)
        : channel_(channel), channel_modules_(channel_modules), modules_(modules) {}

    /// Forgets all processes but `kept`.
    void forget_processes(std::uint32_t kept = 0);
    void take(const perf::KernelRecord& record);
    const CodeLayout& layout_of(std::uint32_t pid) { return processes_[pid].layout; }

    /// The address filters for all covered code that was ever mapped.
    [[nodiscard]] std::size_t filter_count() const { return filters_.size(); }
    [[nodiscard]] std::string filter_text() const;

private:
    struct Process {
        CodeLayout layout;
        /// Unknown until it has mapped its program, which is the first code after an exec.
        std::optional<bool> is_launcher;
    };

    [[nodiscard]] bool is_launcher(abi::ModuleNumber program) const;
    void add_mapping(const perf::KernelRecord& record);
    void add_filters(abi::ModuleNumber number);

    abi::Channel& channel_;
    ChannelModules& channel_modules_;
    ModuleSet& modules_;
    ModuleId vdso_ = ModuleId::none;
    std::map<std::uint32_t, Process> processes_;
    std::set<abi::ModuleNumber> filtered_;
    std::vector<std::string> filters_;
    std::vector<Descriptor> filtered_files_;
};

}  // namespace branchfuzz
