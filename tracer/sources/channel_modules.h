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

private:
    const abi::ModuleList& list_;
    ModuleSet& modules_;
    std::vector<ModuleId> ids_ = std::vector<ModuleId>(abi::ModuleList::kCapacity);
};

}  // namespace branchfuzz
