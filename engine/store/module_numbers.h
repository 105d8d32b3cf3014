#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "engine/store/record_section.h"
#include "tracer/model/location.h"

namespace branchfuzz {

/// A record's own numbers for its covered modules, from 1. 0 is `outside`.
class ModuleNumbers {
public:
    /// Gives the next number, even to a module that has one.
    void append(ModuleId id) { ids_.push_back(id); }

    /// Adds the module if it is new.
    std::uint32_t number_of(ModuleId id) {
        if (id == ModuleId::none) return 0;
        const auto index = static_cast<std::uint32_t>(std::ranges::find(ids_, id) - ids_.begin());
        if (index == ids_.size()) append(id);
        return index + 1;
    }

    [[nodiscard]] Location locate(std::uint64_t number, std::uint64_t offset) const {
        if (number > ids_.size() || offset > UINT32_MAX)
            throw DamagedRecord("a location is in none of its modules");
        return number == 0 ? Location{}
                           : Location{ids_[number - 1], static_cast<std::uint32_t>(offset)};
    }

    /// In the order of their numbers.
    [[nodiscard]] const std::vector<ModuleId>& ids() const { return ids_; }

private:
    std::vector<ModuleId> ids_;
};

}  // namespace branchfuzz
