#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "engine/coverage/corpus_runner.h"
#include "tracer/image/named_code.h"

namespace branchfuzz {

/// Finds the inputs that get to a place. Runs must count their arrivals.
class ReachFinder {
public:
    ReachFinder(const ModuleSet& modules, NamedCode place)
        : modules_(modules), symbolizer_(modules), place_(std::move(place)) {}

    void add(const Run& run);

    /// The smallest comes first. Throws an Error if no module that ran has the place.
    [[nodiscard]] std::vector<std::uint32_t> inputs() const;

private:
    /// Whether execution from `start` is sure to get there.
    bool leads_there(Location start);

    const ModuleSet& modules_;
    Symbolizer symbolizer_;
    NamedCode place_;
    std::map<ModuleId, NamedCode::Offsets> offsets_;
    /// For each edge.
    std::vector<bool> leads_there_;
    /// The size and the position of each input that got there.
    std::vector<std::pair<std::size_t, std::uint32_t>> found_;
};

}  // namespace branchfuzz
