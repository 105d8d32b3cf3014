#pragma once

#include <map>

#include "engine/replay/replay.h"

namespace branchfuzz {

/// An address for each module of a trace, for formats that have no modules. It is the one that the
/// module had in the crash, or was linked for; failing those, one like Linux would choose.
class AddressPlan {
public:
    explicit AddressPlan(const Replay& replay);

    /// `location` must be in the trace. Outside is 0.
    [[nodiscard]] std::uint64_t address_of(Location location) const {
        return location.is_outside() ? 0 : bases_.at(location.module) + location.offset;
    }
    [[nodiscard]] const std::map<ModuleId, std::uint64_t>& bases() const { return bases_; }

private:
    std::map<ModuleId, std::uint64_t> bases_;
};

}  // namespace branchfuzz
