/// The crashes and memory errors in a campaign's folder, and their groups.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/store/group_index.h"

namespace branchfuzz {

/// A file in `crashes/` or `memory-errors/`. All but its path may be empty, as for one of
/// afl-fuzz's.
struct SavedCrash {
    /// Takes all but the verdict from the file's name, unless `index` knows better.
    static SavedCrash at(const fs::path& path, std::string verdict, const GroupIndex& index = {});
    /// The same, with all that its record says, if it has one that can be read.
    static SavedCrash read(const fs::path& path, const GroupIndex& index);

    /// It is an error that the memory checker has found, and does not crash the program.
    [[nodiscard]] bool is_memory_error() const;
    /// The verdict, and after it `(fixed)` or `(changed)` if it is not open.
    [[nodiscard]] std::string verdict_and_state() const;
    /// The first of `places`, or else `place`.
    [[nodiscard]] const std::string& named_place() const;

    fs::path path;
    /// The crashes of one group share one, whichever instance has saved them, from whichever build.
    std::vector<std::string> keys;
    std::string signal;
    std::string place;
    std::string verdict;
    IndexedFinding::State state = IndexedFinding::State::open;
    /// Only `read` gives these three. Each of its group's places is followed by its name.
    std::vector<std::string> places{};
    std::string detail{};
    std::string instruction{};
};

/// The inputs on a shelf of ours or of afl-fuzz's; none if there is no such folder.
std::vector<fs::path> shelved_in(const fs::path& shelf);

/// The first crash of each group. It is fixed if one is, and none has been open in a later build.
std::vector<SavedCrash> one_of_each_group(std::span<const SavedCrash> crashes);

}  // namespace branchfuzz
