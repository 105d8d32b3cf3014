#include "engine/fuzz/flow_distances.h"

#include <deque>

#include "tracer/base/error.h"
#include "tracer/base/text.h"

namespace branchfuzz {

FlowDistances::FlowDistances(const ModuleSet& modules, const Symbolizer& symbolizer,
                             const std::set<ModuleId>& covered, std::span<const NamedCode> places) {
    Exports exports;
    for (const ModuleId id : covered) {
        Code& code = modules_[id];
        code = {recover_code(modules.at(id).image, symbolizer.of(id)),
                static_cast<std::uint32_t>(blocks_.size())};
        blocks_.resize(blocks_.size() + code.map.blocks.size());
        for (const Symbol& symbol : symbolizer.of(id).functions()) {
            if (symbol.is_global && !symbol.is_stub)
                exports.emplace(symbol.name, block_at({id, symbol.offset}));
        }
    }
    for (const auto& [id, code] : modules_) link(code, exports);

    for (const NamedCode& place : places) {
        const std::vector<std::uint32_t> goals = blocks_of(place, modules, symbolizer);
        if (goals.empty()) {
            throw Error(
                "--focus {}: no covered module that the seeds run in has that code.\nGive "
                "MODULE+0xOFFSET, SYMBOL or "
                "FILE:LINE, as `cov` shows them, and a seed that loads its module.",
                printable(place.text));
        }
        std::vector<std::uint16_t>& distances = distances_.emplace_back(blocks_.size(), kNoWay);
        for (const std::uint32_t goal : goals) {
            distances[goal] = 0;
            spread(distances, goal);
            // A goal may have no edge of its own, and shows by what only it leads to.
            for (std::uint32_t next = blocks_[goal].onward;
                 next != kNone && blocks_[next].sources.size() == 1 && distances[next] != 0;
                 next = blocks_[next].onward)
                distances[next] = 0;
        }
    }
}

std::uint32_t FlowDistances::block_at(Location location) const {
    const auto code = modules_.find(location.module);
    const std::uint32_t block =
        code != modules_.end() ? block_holding(code->second.map.blocks, location.offset) : kNone;
    return block != kNone ? code->second.first_block + block : kNone;
}

void FlowDistances::link(const Code& code, const Exports& exports) {
    for (std::uint32_t index = 0; index < code.map.blocks.size(); ++index) {
        const CodeBlock& block = code.map.blocks[index];
        const std::uint32_t from = code.first_block + index;
        const auto lead_to = [&](std::uint32_t to) {
            if (to != kNone) blocks_[code.first_block + to].sources.push_back(from);
        };
        lead_to(block.next);
        lead_to(block.target);
        if (const auto cases = code.map.cases.find(index); cases != code.map.cases.end())
            std::ranges::for_each(cases->second, lead_to);
        const auto import = code.map.imports.find(index);
        const bool is_open = block.target == kNone && import == code.map.imports.end();
        blocks_[from].decides =
            block.flow == Flow::conditional ||
            (is_open && (block.flow == Flow::indirect_jump || block.flow == Flow::indirect_call));
        const std::uint32_t onward = block.flow == Flow::jump ? block.target : block.next;
        if (onward != kNone && block.flow != Flow::conditional)
            blocks_[from].onward = code.first_block + onward;
        if (block.flow == Flow::call || block.flow == Flow::indirect_call)
            blocks_[from].after_call = blocks_[from].onward;
        if (import == code.map.imports.end()) continue;
        if (const auto found = exports.find(import->second);
            found != exports.end() && found->second != kNone)
            blocks_[found->second].sources.push_back(from);
    }
}

std::vector<std::uint32_t> FlowDistances::blocks_of(const NamedCode& place,
                                                    const ModuleSet& modules,
                                                    const Symbolizer& symbolizer) const {
    std::vector<std::uint32_t> blocks;
    for (const auto& [id, code] : modules_) {
        const NamedCode::Offsets found = place.find_in(modules.at(id), symbolizer.of(id));
        for (const std::uint32_t offset : found.code) blocks.push_back(block_at({id, offset}));
        for (const auto& [block, name] : code.map.imports) {
            if (!found.slots.empty() &&
                name == std::string_view(place.name).substr(0, place.name.find('@')))
                blocks.push_back(code.first_block + block);
        }
    }
    std::erase(blocks, kNone);
    return blocks;
}

void FlowDistances::add_way(std::uint32_t from, std::uint32_t to) {
    if (from == kNone || to == kNone || std::ranges::count(blocks_[to].sources, from) != 0) return;
    blocks_[to].sources.push_back(from);
    for (std::vector<std::uint16_t>& distances : distances_) spread(distances, to);
}

/// Lowers the distances of all that lead to `block`.
void FlowDistances::spread(std::vector<std::uint16_t>& distances, std::uint32_t block) const {
    for (std::deque<std::uint32_t> lowered{block}; !lowered.empty();) {
        const std::uint32_t to = lowered.front();
        lowered.pop_front();
        for (const std::uint32_t from : blocks_[to].sources) {
            const int distance = std::max(distances[to] + (blocks_[from].decides ? 1 : 0),
                                          blocks_[from].after_call == to ? 1 : 0);
            if (distance >= distances[from]) continue;
            distances[from] = distance;
            distance > distances[to] ? lowered.push_back(from) : lowered.push_front(from);
        }
    }
}

}  // namespace branchfuzz
