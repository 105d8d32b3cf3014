/// groups.json: the groups that a campaign's findings are in now, which their names cannot say
/// since they never change. Limit: 64 MiB.
#pragma once

#include <map>
#include <vector>

#include "tracer/base/files.h"

namespace branchfuzz {

constexpr int kGroupIndexFormat = 1;
constexpr std::string_view kGroupIndexName = "groups.json";

struct IndexedFinding {
    /// What the input has done in the last build that it has run on.
    enum class State : std::uint8_t { open, fixed, changed };

    bool operator==(const IndexedFinding&) const = default;

    /// Its group's, in each build that has had the bug; the latest last.
    std::vector<std::string> keys;
    /// A hash of its call stack there.
    std::string stack{};
    State state = State::open;
};

std::string_view name_of(IndexedFinding::State state);

/// By `index_name_of`.
using GroupIndex = std::map<std::string, IndexedFinding>;

/// Such as `crashes-000007`.
std::string index_name_of(const fs::path& finding);

std::string format_group_index(const GroupIndex& index);

/// Throws an Error if it is from a later version. One that is broken is empty: a resume makes it
/// anew.
GroupIndex parse_group_index(std::string_view text);

/// Empty if the instance has none.
GroupIndex read_group_index(const fs::path& instance);

}  // namespace branchfuzz
