#pragma once

#include <fcntl.h>

#include "tracer/runtime/kernel/table.h"

namespace branchfuzz::runtime {

/// The locks that the guest holds on files at the snapshot. They are held only during a run, since
/// the server must not shut out another copy of the program.
class FileLocks {
public:
    /// Notes and releases them. It must come first, since to close any descriptor of a file drops
    /// some.
    void capture();
    [[nodiscard]] bool has(int fd) const { return std::ranges::count(locks_, fd, &Lock::fd) != 0; }
    /// Waits for each, as the program would.
    void take_all() const;

private:
    void capture(int fd);

    struct Lock {
        int fd;
        /// For fcntl; 0 for flock.
        int command;
        struct flock range;
    };

    Table<Lock, 4096> locks_;
};

}  // namespace branchfuzz::runtime
