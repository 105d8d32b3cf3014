#include "engine/replay/address_plan.h"

#include <algorithm>

namespace branchfuzz {
namespace {

constexpr std::uint64_t kFirstFreeBase = 0x5555'0000'0000;
/// No offset is as large.
constexpr std::uint64_t kModuleRoom = std::uint64_t{1} << 32;

std::uint64_t size_of(const CodeImage& image) {
    std::uint64_t size = 0;
    for (const CodeImage::Segment& segment : image.segments())
        size = std::max<std::uint64_t>(size, segment.offset + segment.code.size());
    return size;
}

std::uint64_t own_base(const Module& module, const Crash& crash) {
    for (const LoadedFile& file : crash.files) {
        if (fs::path(file.path).filename() == module.name)
            return static_cast<std::uint64_t>(file.base);
    }
    return module.image.link_address();
}

/// The program if it is covered; a library's constructors run before it.
ModuleId main_module(const Replay& replay) {
    const std::vector<ModuleId>& ids = replay.record.trace.numbers.ids();
    const std::vector<std::string>& command = replay.record.target.command;
    const auto program = std::ranges::find_if(ids, [&](ModuleId id) {
        return !command.empty() &&
               fs::path(command.front()).filename() == replay.guide.modules().at(id).name;
    });
    if (program != ids.end()) return *program;
    return ids.empty() ? ModuleId::none : ids.front();
}

}  // namespace

AddressPlan::AddressPlan(const Replay& replay) {
    const ModuleSet& modules = replay.guide.modules();
    const ModuleId program = main_module(replay);
    if (replay.base && program != ModuleId::none) bases_[program] = *replay.base;
    // Files that were loaded in turn, or in different processes, may have had one address.
    const auto is_taken = [&](std::uint64_t base, std::uint64_t size) {
        return std::ranges::any_of(bases_, [&](const auto& other) {
            return base < other.second + size_of(modules.at(other.first).image) &&
                   other.second < base + size;
        });
    };
    std::uint64_t free_base = kFirstFreeBase;
    for (const ModuleId id : replay.record.trace.numbers.ids()) {
        if (bases_.contains(id)) continue;
        const Module& module = modules.at(id);
        std::uint64_t base = own_base(module, replay.record.outcome.crash);
        while (base == 0 || is_taken(base, size_of(module.image)))
            base = std::exchange(free_base, free_base + kModuleRoom);
        bases_[id] = base;
    }
}

}  // namespace branchfuzz
