#include "engine/coverage/passages.h"

#include <algorithm>
#include <map>

#include "engine/coverage/program_coverage.h"

namespace branchfuzz {

std::vector<Passage> find_passages(const ProgramCoverage& program, const ModuleCoverage& module) {
    const ModuleCode& code = *module.code;
    std::vector<Passage> passages;
    for (std::uint32_t index = 0; index < module.hits.size(); ++index) {
        if (module.hits[index] == 0) continue;
        const CodeBlock& block = code.map.blocks[index];
        const auto add = [&](std::uint32_t to, std::uint64_t count) {
            if (to != kNone && count != 0)
                passages.push_back({to, index, count,
                                    block.flow == Flow::call || block.flow == Flow::indirect_call});
        };
        if (block.flow == Flow::onward || block.flow == Flow::jump || block.flow == Flow::call) {
            const std::uint32_t to = block.flow == Flow::onward ? block.next : block.target;
            // A fault may have kept a block from passing execution on.
            if (to != kNone) add(to, std::min(module.hits[index], module.hits[to]));
            continue;
        }
        for (const EdgeCoverage& each : program.corpus.edges_from(code.at(block.last))) {
            if (each.edge.to.module == code.id)
                add(block_holding(code.map.blocks, each.edge.to.offset), each.count);
        }
    }
    std::ranges::stable_sort(passages, {}, &Passage::to);
    return passages;
}

std::span<const Passage> passages_into(const ModuleCoverage& module, std::uint32_t block) {
    return std::ranges::equal_range(module.passages, block, {}, &Passage::to);
}

std::vector<std::uint64_t> count_calls(const ModuleCoverage& module) {
    const CodeMap& map = module.code->map;
    std::vector<std::uint64_t> calls;
    calls.reserve(map.functions.size());
    for (const CodeFunction& function : map.functions)
        calls.push_back(module.hits[function.first_block]);

    struct Jumps {
        std::uint64_t all = 0;
        std::uint64_t past_start = 0;
    };
    // By the function that they leave, and the one that they enter.
    std::map<std::pair<std::uint32_t, std::uint32_t>, Jumps> jumps;
    for (const Passage& passage : module.passages) {
        const std::uint32_t from = map.blocks[passage.from].function;
        const std::uint32_t to = map.blocks[passage.to].function;
        const bool is_to_start = map.functions[to].first_block == passage.to;
        if (from == to && !passage.is_call) {
            if (is_to_start) calls[to] -= std::min(calls[to], passage.count);
            continue;
        }
        if (!is_to_start) calls[to] += passage.count;
        if (passage.is_call) continue;
        Jumps& between = jumps[{from, to}];
        between.all += passage.count;
        between.past_start += is_to_start ? 0 : passage.count;
    }

    // A function that only one other ever jumps to is a part of that, and its jumps go back there.
    const std::vector<std::uint64_t> entries = calls;
    for (const auto& [functions, between] : jumps) {
        const auto [part, whole] = functions;
        const auto outwards = jumps.find({whole, part});
        if (outwards != jumps.end() && outwards->second.all == entries[part])
            calls[whole] -= std::min(calls[whole], between.past_start);
    }
    return calls;
}

}  // namespace branchfuzz
