#include "engine/coverage/blockers.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace branchfuzz {
namespace {

bool is_missing(const Way& way) {
    return way.edge == nullptr;
}

std::optional<Blocker> blocker_at(const ProgramCoverage& coverage, const ModuleCode& module,
                                  std::uint32_t block) {
    Blocker blocker{&module, block, coverage.ways_of(module, block)};
    for (const Way& way : blocker.ways) {
        if (is_missing(way)) continue;
        const std::uint32_t input = way.edge->smallest_input;
        blocker.smallest_input =
            blocker.hits == 0 ? input : coverage.corpus.smaller(blocker.smallest_input, input);
        blocker.hits += way.edge->count;
    }
    if (blocker.hits == 0 || std::ranges::none_of(blocker.ways, is_missing)) return std::nullopt;
    return blocker;
}

/// An interpreter may jump through one table from many places. The busiest stands for them all.
std::vector<std::uint32_t> blocks_to_examine(const ModuleCoverage& module) {
    const CodeMap& map = module.code->map;
    std::vector<std::uint32_t> blocks;
    std::map<std::vector<std::uint32_t>, std::size_t> tables;
    for (std::uint32_t block = 0; block < module.hits.size(); ++block) {
        if (module.hits[block] == 0) continue;
        const auto cases = map.cases.find(block);
        const std::size_t place =
            cases == map.cases.end()
                ? blocks.size()
                : tables.try_emplace(cases->second, blocks.size()).first->second;
        if (place == blocks.size()) blocks.push_back(block);
        if (module.hits[block] > module.hits[blocks[place]]) blocks[place] = block;
    }
    return blocks;
}

}  // namespace

std::string Blocker::describe() const {
    if (module->map.blocks[block].flow == Flow::conditional)
        return is_missing(ways.front()) ? "never taken" : "always taken";
    return fmt::format("{} of {} cases never taken", std::ranges::count_if(ways, is_missing),
                       ways.size());
}

std::vector<Blocker> find_blockers(const ProgramCoverage& coverage) {
    std::vector<Blocker> blockers;
    std::vector<std::vector<Location>> starts;
    for (const ModuleCoverage& module : coverage.modules) {
        for (const std::uint32_t block : blocks_to_examine(module)) {
            std::optional<Blocker> blocker = blocker_at(coverage, *module.code, block);
            if (!blocker) continue;
            starts.emplace_back();
            for (const Way& way : blocker->ways) {
                if (is_missing(way)) starts.back().push_back(way.to);
            }
            blockers.push_back(std::move(*blocker));
        }
    }
    const std::vector<Uncovered> behind = measure_uncovered(coverage, starts);
    for (std::size_t i = 0; i < blockers.size(); ++i) blockers[i].behind = behind[i];
    std::ranges::stable_sort(blockers, std::greater(), [](const Blocker& blocker) {
        return std::pair(blocker.behind.blocks, blocker.behind.bytes);
    });
    return blockers;
}

}  // namespace branchfuzz
