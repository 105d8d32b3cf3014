#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tracer/base/dense_index.h"
#include "tracer/decode/edge_tally.h"
#include "tracer/image/code_walk.h"
#include "tracer/image/module_set.h"

namespace branchfuzz {

/// An instruction, and how to take it.
struct Spot {
    [[nodiscard]] Spot at(std::uint32_t offset) const {
        return {location.with_offset(offset), mode, covered};
    }
    bool operator==(const Spot&) const = default;

    Location location;
    CpuMode mode = CpuMode::bits64;
    bool covered = false;
    /// Spots are hashed as bytes.
    std::uint16_t padding = 0;
};

/// The state machine that PtWalker drives, built as the trace first needs each part.
///
/// A state is an instruction that needs a packet. Its table has a Step for each possible short TNT
/// packet, so that up to six branches cost one load and one increment. Bits that must wait for a
/// deferred TIP are part of the state. States hold locations and not addresses, so they are valid
/// wherever a module is loaded.
///
/// A table's memory costs as much as hundreds of steps, and a short trace takes few from each
/// state. So steps are looked up by hash until `make_tables` is called.
///
/// Compressed returns need a stack of calls, which is kept only once a trace has had one. It holds
/// *landings*: states that stand for a return address, and take the bits left after the return.
class FlowGraph {
public:
    /// Where a state's table starts, among those of all states.
    using State = std::uint32_t;
    /// A line more than the 128 that it needs, so that the usual steps of all tables do not compete
    /// for the same sets of the cache.
    static constexpr State kTableSize = 136;

    /// Tracing is off.
    static constexpr State kOff = 0;
    /// After a PSB or an overflow, before a packet has said where execution is.
    static constexpr State kStarting = 1 * kTableSize;
    /// A FUP has said that the next TIP is no branch's.
    static constexpr State kInterrupted = 2 * kTableSize;
    /// After a compressed return whose call was not seen.
    static constexpr State kLostCall = 3 * kTableSize;
    /// In code that cannot be walked. Bits are skipped.
    static constexpr State kBlind = 4 * kTableSize;
    static constexpr bool is_in_code(State state) { return state > kBlind; }

    /// Branch bits lie under a stop bit, the oldest highest. This is none of them.
    static constexpr unsigned kNoBits = 1;

    struct Step {
        State next = kOff;
        /// Which Path it takes; 0 until it is built.
        std::uint32_t path = 0;
    };
    /// The path with no edge and no effect.
    static constexpr std::uint32_t kEmptyPath = 1;

    /// The edges of one Step as slots of the tally. Spare places name slots of no edge, so that
    /// adding a path up needs no branch.
    struct Path {
        std::array<std::uint32_t, 7> slots{0, 1, 2, 3, 4, 5, 6};
    };

    /// What a Path does to the stack of calls, in this order.
    struct Effect {
        bool pops = false;
        /// If not 0, it ends with a compressed return, and these bits are left.
        std::uint8_t returns_with = 0;
        std::uint16_t pushes = 0;
        /// An index into `pushed()`.
        std::uint32_t first_push = 0;
    };

    /// Where an IP packet leads.
    struct Destination {
        /// As an edge names it.
        Location location;
        /// Nothing if tracing ends, or the code is unknown.
        std::optional<Spot> code;
        bool disables = false;
    };

    /// The code from some spot up to the next state.
    struct Run {
        State state = kOff;
        /// Its calls, in `returns_`.
        std::uint32_t first_call = 0;
        std::uint32_t calls = 0;
    };

    FlowGraph(const ModuleSet& modules, EdgeTally& tally);

    /// Forgets all steps, and gives effects to those built from now on.
    void track_calls();
    [[nodiscard]] bool tracks_calls() const { return tracks_calls_; }
    /// A step could not be built only for want of that.
    [[nodiscard]] bool needs_calls() const { return needs_calls_; }

    void make_tables();
    [[nodiscard]] bool has_tables() const { return !steps_.empty(); }

    /// The step for up to six bits, if it has been built. `kHasTables` must be `has_tables()`.
    template <bool kHasTables>
    [[nodiscard]] Step built_step(std::size_t from, unsigned bits) const {
        if constexpr (kHasTables) return steps_[from + bits];
        const std::optional<std::uint32_t> number = step_places_.find(from + bits);
        return number ? hashed_steps_[*number] : Step{};
    }
    /// The step for up to six bits. Nothing if the code cannot have made them.
    std::optional<Step> step(State from, unsigned bits);
    /// The step for an IP packet. Nothing if the code cannot have made it, or not in one way only.
    std::optional<Step> transfer(State from, const Destination& to);

    Run run_from(Spot start);
    [[nodiscard]] bool has_code(Location location) const {
        return !location.is_outside() &&
               !image_of(location.module).code_at(location.offset).empty();
    }
    [[nodiscard]] bool awaits_tip(State state) const { return key_of(state).bits != kNoBits; }
    [[nodiscard]] bool is_landing(State state) const { return key_of(state).is_landing != 0; }
    [[nodiscard]] const Spot& spot_of(State state) const { return key_of(state).spot; }

    [[nodiscard]] std::span<const Path> paths() const { return paths_; }
    [[nodiscard]] const Effect* effects() const { return effects_.data(); }
    [[nodiscard]] const State* pushed() const { return pushed_.data(); }

private:
    struct Key {
        bool operator==(const Key&) const = default;

        Spot spot;
        FlowStop::Kind kind = FlowStop::Kind::no_code;
        std::uint8_t is_landing = 0;
        std::uint16_t bits = kNoBits;
    };

    /// One way of a conditional branch.
    struct Way {
        std::uint32_t slot = 0;
        Run run;
    };

    struct Node {
        /// As its FlowStop has them.
        std::uint32_t next = 0;
        std::uint32_t target = 0;
        std::array<Way, 2> ways{};
    };

    /// What tells one transfer from another.
    struct Route {
        bool operator==(const Route&) const = default;

        State from = kOff;
        Location location;
        Spot code;
        std::uint32_t disables = 0;
    };

    /// A step in the making.
    struct Draft {
        Path path;
        unsigned length = 0;
        Effect effect;
        State state = kOff;
    };

    [[nodiscard]] const Node& node(State state) const { return nodes_[state / kTableSize]; }
    [[nodiscard]] const Key& key_of(State state) const { return keys_.keys()[state / kTableSize]; }
    [[nodiscard]] const CodeImage& image_of(ModuleId module) const;
    State state_of(const Key& key, std::uint32_t next = 0, std::uint32_t target = 0);
    Run walk_from(Spot start);
    void reset_steps();
    const Way* way(State state, bool taken);
    void push_landing(Draft& draft, Spot spot);
    void enter(Draft& draft, const Spot& start, Run run);
    void arrive(Draft& draft, Spot start, bool is_arrival);
    bool leave(Draft& draft, State from, const Destination& to);
    bool take_bits(Draft& draft, unsigned bits);
    Step commit(Draft& draft);

    const ModuleSet& modules_;
    /// By module. The set takes a lock for each question.
    mutable std::vector<const CodeImage*> images_;
    EdgeTally& tally_;
    bool tracks_calls_ = false;
    bool needs_calls_ = false;

    DenseIndex<Spot> starts_;
    std::vector<Run> runs_;
    std::vector<std::uint32_t> returns_;
    DenseIndex<Key> keys_;
    std::vector<Node> nodes_;

    std::vector<Step> steps_;
    /// While there are no tables: the places that steps will have in them, and those steps.
    DenseIndex<std::uint32_t> step_places_;
    std::vector<Step> hashed_steps_;
    DenseIndex<Route> routes_;
    std::vector<Step> route_steps_;
    std::vector<Path> paths_;
    std::vector<Effect> effects_;
    std::vector<State> pushed_;
};

}  // namespace branchfuzz
