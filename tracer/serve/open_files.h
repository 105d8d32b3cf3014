#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>

#include "tracer/abi/channel.h"

namespace branchfuzz::serve {

/// The first 256 files that a process had open when it became a server. Runs share their positions
/// and flags with it, so those must be put back.
class OpenFiles {
public:
    /// 0 is this process. For another, it holds copies of the descriptors.
    OpenFiles(const abi::Channel& channel, pid_t pid);

    void put_back() const;

private:
    struct OpenFile {
        int fd;
        int flags;
        /// Negative if it needs no rewinding.
        std::int64_t offset;
    };

    std::size_t count_ = 0;
    std::array<OpenFile, 256> files_{};
};

}  // namespace branchfuzz::serve
