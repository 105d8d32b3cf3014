#include "tests/hardware/code_kinds.h"

#include "tracer/serve/memory_map.h"

namespace branchfuzz::testing {
namespace {

bool is_within(const CodeKinds::Ranges& ranges, std::uint64_t address) {
    return std::ranges::any_of(ranges, [&](const auto& range) {
        return address >= range.first && address < range.second;
    });
}

}  // namespace

CodeKinds::CodeKinds(const abi::Channel& channel, pid_t tid, bool may_skip) : may_skip_(may_skip) {
    // To fill more with breakpoints at each call of a library takes longer than to step that.
    constexpr std::uint64_t kMostFilled = 256 << 10;
    const auto modules = std::span(channel.modules.records).subspan(1, channel.modules.last());
    std::uint64_t covered_size = 0;
    for (serve::MemoryMap map(tid); const auto mapping = map.next();) {
        if (!mapping->executable) continue;
        bool is_module = false;
        bool is_covered = false;
        for (const abi::ModuleRecord& module : modules) {
            if (module.path.view() != mapping->path) continue;
            is_module = true;
            is_covered = is_covered || module.covered;
        }
        if (mapping->path.starts_with(channel.settings.scratch_folder.view())) {
            may_skip_ = false;
        } else if (mapping->writable || mapping->shared) {
            may_skip_ = may_skip_ && !is_covered;
        } else if (is_module) {
            (is_covered ? covered_ : uncovered_).emplace_back(mapping->start, mapping->end);
            covered_size += is_covered ? mapping->end - mapping->start : 0;
        }
    }
    may_skip_ = may_skip_ && covered_size <= kMostFilled;
}

bool CodeKinds::is_fixed(std::uint64_t address) const {
    return is_within(covered_, address) || is_within(uncovered_, address);
}

bool CodeKinds::can_skip(std::uint64_t address) const {
    return may_skip_ && is_within(uncovered_, address);
}

}  // namespace branchfuzz::testing
