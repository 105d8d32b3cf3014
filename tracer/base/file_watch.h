#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "tracer/base/files.h"

namespace branchfuzz {

/// A file of the target is no longer the one that its runs were made with.
class ProgramReplaced : public Error {
public:
    explicit ProgramReplaced(const fs::path& file)
        : Error(
              "{} has been replaced or removed while it was in use.\nRun the command again once it "
              "is built.",
              shown(file)),
          path(file) {}

    fs::path path;
};

/// The files that a target's code comes from, so that runs of two builds are never taken for one
/// program's. Thread-safe.
class FileWatch {
public:
    struct Stamp {
        bool operator==(const Stamp&) const = default;

        std::uint64_t inode = 0;
        std::int64_t size = 0;
        /// In nanoseconds.
        std::int64_t modified = 0;
    };

    /// All zeroes if the file is missing.
    static Stamp stamp_of(const fs::path& path);

    /// `stamp` is that of the file that was loaded. The first for each path counts.
    void add(const fs::path& path, Stamp stamp);
    /// Throws ProgramReplaced if one of them is not as it was.
    void check() const;

private:
    mutable std::mutex mutex_;
    std::map<fs::path, Stamp> stamps_;
};

}  // namespace branchfuzz
