#include "engine/coverage/blockers/blockers.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/coverage/blockers/uncovered_graph.h"

namespace branchfuzz {
namespace {

bool is_missing(const Way& way) {
    return way.edge == nullptr;
}

bool is_switch(const Blocker& blocker) {
    return blocker.module->code->map.blocks[blocker.block].flow != Flow::conditional;
}

std::optional<Blocker> blocker_at(const ProgramCoverage& coverage, const ModuleCoverage& module,
                                  std::uint32_t block) {
    Blocker blocker{&module, block, coverage.ways_of(*module.code, block)};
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
    if (!is_switch(*this)) return is_missing(ways.front()) ? "never taken" : "always taken";
    return fmt::format("{} of {} cases never taken", std::ranges::count_if(ways, is_missing),
                       ways.size());
}

std::vector<Blocker> find_blockers(const ProgramCoverage& coverage) {
    const UncoveredGraph graph(coverage);
    std::vector<Blocker> blockers;
    // For each blocker all of its ways, and then for a switch each way alone.
    std::vector<std::vector<std::uint32_t>> starts;
    for (const ModuleCoverage& module : coverage.modules) {
        for (const std::uint32_t block : blocks_to_examine(module)) {
            std::optional<Blocker> blocker = blocker_at(coverage, module, block);
            if (!blocker) continue;
            starts.push_back(graph.nodes_of(blocker->ways));
            if (is_switch(*blocker)) {
                for (const Way& way : blocker->ways) starts.push_back(graph.nodes_of({&way, 1}));
            }
            blockers.push_back(std::move(*blocker));
        }
    }
    const std::vector<Reach> reaches = measure_reach(graph, starts);
    auto reach = reaches.begin();
    for (Blocker& blocker : blockers) {
        blocker.behind = *reach++;
        std::uint64_t most = 0;
        for (const Way& way : blocker.ways) {
            const std::uint64_t blocks = (is_switch(blocker) ? *reach++ : blocker.behind).blocks;
            if (!is_missing(way) || blocks <= most) continue;
            most = blocks;
            blocker.focus = way.to;
        }
    }
    std::ranges::stable_sort(blockers, std::greater(), [](const Blocker& blocker) {
        return std::pair(blocker.behind.blocks, blocker.behind.bytes);
    });
    return blockers;
}

std::string value_text(std::uint64_t value) {
    std::string characters;
    for (std::uint64_t rest = value; rest != 0; rest >>= 8) characters += static_cast<char>(rest);
    const bool is_text = !characters.empty() && std::ranges::all_of(characters, [](char each) {
        return each >= ' ' && each <= '~';
    });
    return is_text ? fmt::format("{:#x} '{}'", value, characters) : fmt::format("{:#x}", value);
}

}  // namespace branchfuzz
