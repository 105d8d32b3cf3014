#pragma once

#include <string>
#include <vector>

#include "tracer/abi/channel.h"
#include "tracer/image/module_set.h"
#include "tracer/model/outcome.h"

namespace branchfuzz {

/// Turns the places of one channel into locations.
class ChannelModules {
public:
    ChannelModules(const abi::ModuleList& list, ModuleSet& modules)
        : list_(list), modules_(modules) {}

    /// A place that names no module of the list is outside.
    Location locate(abi::Place place);
    [[nodiscard]] std::vector<LoadedFile> files(std::span<const abi::LoadedCode> loaded) const;
    /// The file names of all modules in the list.
    [[nodiscard]] std::vector<std::string> names() const;
    /// Throws ProgramReplaced if a file that any tracer has loaded is no longer the same. Those
    /// that were written after `made_since`, in nanoseconds, may be the target's own work, and may
    /// change.
    void check_files(std::int64_t made_since);

private:
    const abi::ModuleList& list_;
    ModuleSet& modules_;
    abi::ModuleNumber watched_ = 0;
    std::vector<ModuleId> ids_ = std::vector<ModuleId>(abi::ModuleList::kCapacity);
};

}  // namespace branchfuzz
