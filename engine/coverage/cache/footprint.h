#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tracer/base/bytes.h"
#include "tracer/model/used_paths.h"

namespace branchfuzz {

/// The paths that some work has used, each with the state that it was in. The work would come out
/// the same for as long as they stay so.
///
/// A file that was read counts by its inode, permissions, size and dates, and a folder that was
/// listed likewise. A path that was only looked up counts by what is there. The files of /proc and
/// /sys have no dates to go by, and count by their content.
class Footprint {
public:
    /// To be called before the work, for `of`. It returns once a change to any file would get a
    /// later date, which takes a few milliseconds.
    static std::int64_t begin();

    /// Nothing if one of `paths` may have changed since `begin` gave `start`, or if it is such as a
    /// FIFO, whose content cannot be known.
    static std::optional<Footprint> of(std::vector<UsedPath> paths, std::int64_t start);

    void add(const Footprint& other) { states_.insert(other.states_.begin(), other.states_.end()); }
    /// Whether every path is still as it was.
    [[nodiscard]] bool holds() const;

    void append_to(Bytes& out) const;
    /// Throws DamagedRecord.
    static Footprint take_from(ByteView& bytes);

private:
    /// A hash for each path, and whether it was read.
    std::map<std::pair<std::string, bool>, std::uint64_t> states_;
};

/// A hash of a file's state, as a Footprint has it for one that was read.
std::uint64_t hash_of_file_state(const std::string& path);

}  // namespace branchfuzz
