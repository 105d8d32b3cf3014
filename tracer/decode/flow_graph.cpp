#include "tracer/decode/flow_graph.h"

#include <algorithm>
#include <bit>

namespace branchfuzz {

FlowGraph::FlowGraph(const ModuleSet& modules, EdgeTally& tally)
    : modules_(modules), tally_(tally) {
    // Room that is not written costs nothing, whereas growing touches new pages each time.
    constexpr std::size_t kRoom = 4096;
    const auto reserve = [](auto&... each) { (each.reserve(kRoom), ...); };
    reserve(starts_, runs_, keys_, nodes_, step_places_, hashed_steps_, routes_, route_steps_,
            paths_, returns_, tally_);
    for (State state = kOff; state <= kBlind; state += kTableSize)
        state_of({.spot = Spot{}.at(state)});
    reset_steps();
}

void FlowGraph::track_calls() {
    tracks_calls_ = true;
    needs_calls_ = false;
    reset_steps();
}

void FlowGraph::reset_steps() {
    std::ranges::fill(steps_, Step{});
    std::ranges::fill(route_steps_, Step{});
    std::ranges::fill(hashed_steps_, Step{});
    paths_.assign(kEmptyPath + 1, {});
    effects_.assign(kEmptyPath + 1, {});
}

void FlowGraph::make_tables() {
    steps_.reserve(2 * nodes_.size() * kTableSize);
    steps_.resize(nodes_.size() * kTableSize);
    for (std::size_t i = 0; i < hashed_steps_.size(); ++i)
        steps_[step_places_.keys()[i]] = hashed_steps_[i];
    step_places_ = {};
    hashed_steps_ = std::vector<Step>();
}

const CodeImage& FlowGraph::image_of(ModuleId module) const {
    const auto number = static_cast<std::size_t>(module);
    if (number >= images_.size()) images_.resize(number + 1);
    if (images_[number] == nullptr) images_[number] = &modules_.at(module).image;
    return *images_[number];
}

FlowGraph::State FlowGraph::state_of(const Key& key, std::uint32_t next, std::uint32_t target) {
    const std::uint32_t number = keys_.intern(key);
    if (number == nodes_.size()) {
        nodes_.push_back({next, target});
        if (has_tables()) steps_.resize(steps_.size() + kTableSize);
    }
    return number * kTableSize;
}

FlowGraph::Run FlowGraph::run_from(Spot start) {
    const std::uint32_t number = starts_.intern(start);
    if (number == runs_.size()) runs_.push_back(walk_from(start));
    return runs_[number];
}

FlowGraph::Run FlowGraph::walk_from(Spot start) {
    const auto first = static_cast<std::uint32_t>(returns_.size());
    const CodeImage& image = image_of(start.location.module);
    const FlowStop stop = walk_to_decision(image, start.location.offset, start.mode, returns_);
    // Code is seldom in the cache when it is first walked.
    __builtin_prefetch(image.code_at(stop.target).data());
    return {state_of({start.at(stop.at), stop.kind}, stop.next, stop.target), first,
            static_cast<std::uint32_t>(returns_.size()) - first};
}

std::optional<FlowGraph::Step> FlowGraph::step(State from, unsigned bits) {
    Step step = has_tables() ? built_step<true>(from, bits) : built_step<false>(from, bits);
    if (step.path != 0) return step;
    if (awaits_tip(from)) return std::nullopt;
    Draft draft{.state = from};
    if (is_landing(from)) arrive(draft, spot_of(from), true);
    if (from != kBlind && !take_bits(draft, bits)) return std::nullopt;
    step = commit(draft);
    if (has_tables()) return steps_[from + bits] = step;
    const std::uint32_t number = step_places_.intern(from + bits);
    if (number == hashed_steps_.size()) hashed_steps_.emplace_back();
    return hashed_steps_[number] = step;
}

std::optional<FlowGraph::Step> FlowGraph::transfer(State from, const Destination& to) {
    const std::uint32_t route =
        routes_.intern({from, to.location, to.code.value_or(Spot{}), to.disables ? 1U : 0U});
    if (route == route_steps_.size()) route_steps_.emplace_back();
    if (route_steps_[route].path != 0) return route_steps_[route];

    Draft draft{.state = to.disables ? kOff : kBlind};
    if (is_in_code(from) && !leave(draft, from, to)) return std::nullopt;
    if (to.code) {
        const bool is_edge = draft.length != 0;
        arrive(draft, *to.code, !is_edge && from != kStarting);
        if (!take_bits(draft, key_of(from).bits)) return std::nullopt;
    }
    return route_steps_[route] = commit(draft);
}

/// Adds what the instruction of state `from` does, given that it made an IP packet.
bool FlowGraph::leave(Draft& draft, State from, const Destination& to) {
    const Spot spot = spot_of(from);
    const FlowStop stop{key_of(from).kind, spot.location.offset, node(from).next,
                        node(from).target};
    if (to.disables) {
        if (awaits_tip(from)) return false;
        // The filter may end at a direct branch on the way here, and the packet be that one's.
        const bool in_module = to.location.module == spot.location.module && has_code(to.location);
        if (in_module && run_from(spot.at(to.location.offset)).state == from) return false;
    }
    switch (stop.kind) {
        case StopKind::conditional: {
            // One that leaves the filter has a TIP.PGD in place of its bit.
            const auto leads_there = [&](std::uint32_t offset) {
                const Location end = spot.location.with_offset(offset);
                return end == to.location || !has_code(end);
            };
            if (!to.disables || !(leads_there(stop.target) || leads_there(stop.next))) return false;
            break;
        }
        case StopKind::indirect_call: push_landing(draft, spot.at(stop.next)); break;
        case StopKind::indirect_jump: break;
        // A return out of the filter matches a call from there, which was never pushed.
        case StopKind::ret: draft.effect.pops = tracks_calls_ && !to.disables; return true;
        case StopKind::far: return true;
        default: return to.disables;
    }
    if (spot.covered)
        draft.path.slots[draft.length++] = tally_.slot_of({spot.location, to.location});
    return true;
}

void FlowGraph::arrive(Draft& draft, Spot start, bool is_arrival) {
    if (is_arrival && start.covered && tally_.counts_arrivals())
        draft.path.slots[draft.length++] = tally_.slot_of({{}, start.location});
    enter(draft, start, run_from(start));
}

void FlowGraph::enter(Draft& draft, const Spot& start, Run run) {
    draft.state = run.state;
    for (std::uint32_t i = 0; tracks_calls_ && i < run.calls; ++i)
        push_landing(draft, start.at(returns_[run.first_call + i]));
}

void FlowGraph::push_landing(Draft& draft, Spot spot) {
    if (!tracks_calls_) return;
    if (draft.effect.pushes == 0) draft.effect.first_push = pushed_.size();
    pushed_.push_back(state_of({.spot = spot, .is_landing = 1}));
    // Only the newest matter: the CPU remembers 64.
    if (draft.effect.pushes < UINT8_MAX) {
        ++draft.effect.pushes;
    } else {
        ++draft.effect.first_push;
    }
}

bool FlowGraph::take_bits(Draft& draft, unsigned bits) {
    while (bits != kNoBits) {
        const Key key = key_of(draft.state);
        const unsigned oldest = std::bit_floor(bits) >> 1;
        const bool taken = (bits & oldest) != 0;
        const unsigned rest = (bits & (oldest - 1)) | oldest;
        switch (key.kind) {
            case StopKind::conditional: break;
            case StopKind::ret:
                needs_calls_ = taken && !tracks_calls_;
                draft.effect.returns_with = rest;
                return taken && tracks_calls_;
            case StopKind::indirect_call:
            case StopKind::indirect_jump:
            case StopKind::far:
                draft.state = state_of({key.spot, key.kind, 0, static_cast<std::uint16_t>(bits)},
                                       node(draft.state).next);
                return true;
            default: return false;
        }
        const Way* next = way(draft.state, taken);
        if (next == nullptr) return false;
        if (key.spot.covered) draft.path.slots[draft.length++] = next->slot;
        enter(draft, key.spot, next->run);
        bits = rest;
    }
    return true;
}

/// Null if it leads out of the module, since only a layout can say where to.
const FlowGraph::Way* FlowGraph::way(State state, bool taken) {
    const std::size_t side = taken ? 1 : 0;
    if (node(state).ways[side].run.state == kOff) {
        const Spot from = spot_of(state);
        const Spot to = from.at(taken ? node(state).target : node(state).next);
        if (!has_code(to.location)) return nullptr;
        const Way found{from.covered ? tally_.slot_of({from.location, to.location}) : 0,
                        walk_from(to)};
        nodes_[state / kTableSize].ways[side] = found;
    }
    return &node(state).ways[side];
}

FlowGraph::Step FlowGraph::commit(Draft& draft) {
    const Effect& effect = draft.effect;
    if (draft.length == 0 && !effect.pops && effect.pushes == 0 && effect.returns_with == 0)
        return {draft.state, kEmptyPath};
    paths_.push_back(draft.path);
    if (tracks_calls_) effects_.push_back(effect);
    return {draft.state, static_cast<std::uint32_t>(paths_.size() - 1)};
}

}  // namespace branchfuzz
