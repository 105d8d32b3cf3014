#include "engine/coverage/instruction_counts.h"

#include <algorithm>
#include <csignal>

namespace branchfuzz {

std::uint32_t sure_successor(const InstructionOutline& instruction, std::uint32_t offset) {
    if (instruction.flow == Flow::onward) return offset + instruction.length;
    const bool is_direct = instruction.flow == Flow::jump || instruction.flow == Flow::call;
    return is_direct ? instruction.target : kNone;
}

std::optional<Location> cut_off_by(const Outcome& outcome, const ModuleSet& modules) {
    if (!outcome.stop.is_outside()) return outcome.stop;
    const Location pc = outcome.crash.location;
    if (outcome.kind != Outcome::Kind::crashed || pc.is_outside()) return std::nullopt;
    // A program goes on after it has announced a panic.
    if (!is_real_signal(outcome.crash.signal)) return std::nullopt;
    // An instruction that faults counts as run. After a trap, the pc is already past it.
    if (!outcome.crash.is_fault) return pc;
    if (outcome.crash.signal == SIGTRAP) return std::nullopt;
    const std::uint32_t next =
        sure_successor(outline_at(modules.at(pc.module).image, pc.offset), pc.offset);
    return next != kNone ? std::optional(pc.with_offset(next)) : std::nullopt;
}

std::uint64_t count_at(const InstructionCounts& counts, Location instruction) {
    const auto found = std::ranges::lower_bound(counts, instruction, {}, &CountedInstruction::at);
    return found != counts.end() && found->at == instruction ? found->count : 0;
}

InstructionCounts InstructionCounter::count(const Run& run) {
    for (const EdgeHit& hit : run.hits) add(run.edges[hit.edge], hit.count);
    add(run.outcome);
    return take_counts();
}

InstructionCounts InstructionCounter::count(const CorpusCoverage& corpus) {
    for (const EdgeCoverage& each : corpus.edges) add(each.edge, each.count);
    for (const EdgeCoverage& each : corpus.arrivals) add(each.edge, each.count);
    for (const InputCoverage& input : corpus.inputs) {
        if (input.outcome) add(*input.outcome);
    }
    return take_counts();
}

std::uint32_t InstructionCounter::node_at(Location start) {
    const std::uint32_t first = locations_.intern(start);
    if (first < nodes_.size()) return first;
    paths_.push_back(first);
    const CodeImage& image = modules_.at(start.module).image;
    nodes_.emplace_back();
    for (std::uint32_t node = first, offset = start.offset;; ++node) {
        const InstructionOutline instruction = outline_at(image, offset);
        nodes_[node].length = instruction.length;
        nodes_[node].is_branch = instruction.flow != Flow::onward;
        offset = sure_successor(instruction, offset);
        if (offset == kNone) return first;

        const std::uint32_t next = locations_.intern(start.with_offset(offset));
        // A loop with no decision in it is cut here, and so counts once.
        if (next >= first && next <= node) return first;
        nodes_.resize(locations_.size());
        nodes_[node].successor = next;
        if (instruction.is_system_call) nodes_[next].follows_system_call = true;
        if (next < first) return first;
    }
}

InstructionCounter::Tally& InstructionCounter::tally_at(Location location) {
    const std::uint32_t node = node_at(location);
    tallies_.resize(nodes_.size());
    return tallies_[node];
}

void InstructionCounter::add(const Edge& edge, std::uint64_t count) {
    const auto times = static_cast<std::int64_t>(count);
    if (!is_arrival(edge)) tally_at(edge.from).exits += times;
    if (edge.to.is_outside()) return;
    Tally& tally = tally_at(edge.to);
    (is_arrival(edge) ? tally.arrivals : tally.entries) += times;
    tally.starts_block = true;
}

void InstructionCounter::add(const Outcome& outcome) {
    if (const std::optional<Location> missed = cut_off_by(outcome, modules_))
        --tally_at(*missed).entries;
}

/// Makes each tally's `entries` its instruction's count. A path leads only into earlier ones, so
/// the latest goes first.
void InstructionCounter::spread() {
    std::size_t end = nodes_.size();
    for (auto path = paths_.rbegin(); path != paths_.rend(); end = *path++) {
        for (std::size_t index = *path; index < end; ++index) {
            const Node& node = nodes_[index];
            Tally& tally = tallies_[index];
            // Some tracers count the way back from the kernel as an arrival, and some do not.
            tally.entries = node.follows_system_call ? std::max(tally.entries, tally.arrivals)
                                                     : tally.entries + tally.arrivals;
            // After a gap in the trace, a decision may be all that is known to have run.
            tally.entries = std::max(tally.entries, tally.exits);
            if (node.successor == kNone || tally.entries == 0) continue;
            tallies_[node.successor].entries += tally.entries;
            if (node.is_branch) tallies_[node.successor].starts_block = true;
        }
    }
}

InstructionCounts InstructionCounter::take_counts() {
    spread();
    InstructionCounts counts;
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
        const Tally tally = std::exchange(tallies_[index], {});
        if (tally.entries == 0 || nodes_[index].length == 0) continue;
        counts.push_back({locations_.keys()[index], static_cast<std::uint64_t>(tally.entries),
                          nodes_[index].length, tally.starts_block});
    }
    std::ranges::sort(counts, {}, &CountedInstruction::at);
    return counts;
}

}  // namespace branchfuzz
