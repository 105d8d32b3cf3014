#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>

namespace branchfuzz::serve {

/// The positions of the files that a program had opened when it became a fork server. Runs share
/// those with the server, so each must be put back.
class OpenFiles {
public:
    /// 0 is this process. For another, it holds copies of the descriptors.
    explicit OpenFiles(pid_t pid);

    void rewind() const;

private:
    struct Position {
        int fd;
        std::int64_t offset;
    };

    std::size_t count_ = 0;
    std::array<Position, 64> positions_{};
};

}  // namespace branchfuzz::serve
