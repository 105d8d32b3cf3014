#pragma once

#include <sys/stat.h>

#include "tracer/abi/channel.h"
#include "tracer/serve/memory_map.h"

namespace branchfuzz::serve {

/// Which code of which module a mapping holds.
struct ModuleCode {
    /// The mapping's first byte. Module 0 if it is no executable segment of an ELF file.
    abi::Place start;
    bool covered = false;

    /// The place `distance` bytes into the mapping; outside unless the module is covered.
    [[nodiscard]] abi::Place place_at(std::uint64_t distance) const {
        if (!covered) return {};
        return {start.module, static_cast<std::uint32_t>(start.offset + distance)};
    }
};

/// Finds the file behind an executable mapping in the channel's module list, adding it if it is
/// new. Files in the target's private folders are no modules, since they do not outlast the run.
ModuleCode identify_code(abi::Channel& channel, const Mapping& mapping);

abi::FileStamp stamp_of(const struct stat& status);

}  // namespace branchfuzz::serve
