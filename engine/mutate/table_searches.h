#pragma once

#include "engine/mutate/checksums.h"

namespace branchfuzz {

/// Goes through the tables in which the target searches for a number of the input, such as a tag.
///
/// One loop finds every entry, so another entry gives no new edge. But it changes what is compared
/// next, such as the type that the tag must have. So each entry is put in for a logged run, and the
/// compares that are new in that run are solved too. A log has only the last turns of a search, so
/// a table is pieced together from many.
class TableSearches {
public:
    /// Inputs with other entries, from at most `most_runs` logged runs.
    std::vector<Bytes> solve(const Observed& plain, std::size_t most_runs, const Observe& observe);

private:
    struct Entry {
        std::uint64_t value;
        unsigned tries = 0;
    };
    /// By site, the last turn of a search, with the key as its first operand.
    using Searches = std::map<std::uint32_t, Compares::Numbers>;

    Searches learn_from(const Observed& observed);
    void add(std::uint32_t site, std::uint64_t value);

    /// By site, in the order in which they were seen.
    std::map<std::uint32_t, std::vector<Entry>> tables_;
};

}  // namespace branchfuzz
