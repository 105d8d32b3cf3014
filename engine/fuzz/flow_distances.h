#pragma once

#include <set>

#include "tracer/image/module_set.h"
#include "tracer/image/named_code.h"
#include "tracer/image/recovery/code_map.h"

namespace branchfuzz {

/// How many decisions lie between each block of some modules and each of some places, on the
/// shortest way through branches and calls. It is 0 only for a block that cannot run without the
/// place, and so 1 before a call that has yet to return.
class FlowDistances {
public:
    static constexpr std::uint16_t kNoWay = UINT16_MAX;

    /// Throws an Error for a place that none of the modules has.
    FlowDistances(const ModuleSet& modules, const Symbolizer& symbolizer,
                  const std::set<ModuleId>& covered, std::span<const NamedCode> places);

    /// Its number among the blocks of all modules, or kNone.
    [[nodiscard]] std::uint32_t block_at(Location location) const;
    /// A run has gone that way, which the code alone may not show.
    void add_way(std::uint32_t from, std::uint32_t to);
    [[nodiscard]] std::uint16_t distance(std::size_t place, std::uint32_t block) const {
        return block != kNone ? distances_[place][block] : kNoWay;
    }

private:
    struct Code {
        CodeMap map;
        std::uint32_t first_block = 0;
    };
    struct Block {
        std::vector<std::uint32_t> sources{};
        bool decides = false;
        /// Of a call: the block that it returns to, if it does.
        std::uint32_t after_call = kNone;
        /// The one that follows it, or its call, with no decision.
        std::uint32_t onward = kNone;
    };
    using Exports = std::map<std::string_view, std::uint32_t>;

    void link(const Code& code, const Exports& exports);
    [[nodiscard]] std::vector<std::uint32_t> blocks_of(const NamedCode& place,
                                                       const ModuleSet& modules,
                                                       const Symbolizer& symbolizer) const;
    void spread(std::vector<std::uint16_t>& distances, std::uint32_t block) const;

    std::map<ModuleId, Code> modules_;
    std::vector<Block> blocks_;
    std::vector<std::vector<std::uint16_t>> distances_;
};

}  // namespace branchfuzz
