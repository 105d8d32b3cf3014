#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "tracer/runtime/translate/probes/accesses.h"
#include "tracer/runtime/translate/probes/arrivals.h"
#include "tracer/runtime/translate/probes/branch_logger.h"
#include "tracer/runtime/translate/probes/compares.h"
#include "tracer/runtime/translate/probes/decision_countdown.h"
#include "tracer/runtime/translate/probes/edge_counts.h"
#include "tracer/runtime/translate/probes/flow_logger.h"
#include "tracer/runtime/translate/probes/hooks.h"
#include "tracer/runtime/translate/probes/loop_countdown.h"
#include "tracer/runtime/translate/probes/marks.h"
#include "tracer/runtime/translate/probes/ticks.h"

namespace branchfuzz::runtime {

/// The probes that are in use, in the order in which they emit code. The channel's settings choose
/// those that observe; the countdowns are added on request.
class ProbeList {
public:
    ProbeList(CodeCache& cache, Linker& linker);

    [[nodiscard]] auto begin() const { return in_use_.begin(); }
    [[nodiscard]] auto end() const { return in_use_.begin() + size_; }

    void add(Countdown countdown);
    /// From now on only those that a player needs are in use (abi/history.h).
    void choose_for_player();
    [[nodiscard]] bool has(Countdown countdown) const;
    /// Whether covered indirect branches need pads of their own.
    [[nodiscard]] bool needs_sites() const { return contains(edge_counts_); }
    [[nodiscard]] bool counts_arrivals() const { return contains(arrivals_); }
    Hooks& hooks() { return hooks_; }

private:
    [[nodiscard]] bool contains(const Probe& probe) const;
    void choose(bool loops, bool decisions);

    const abi::Settings& settings_;
    EdgeCounter edge_counts_;
    Arrivals arrivals_;
    BranchLogger branch_logger_;
    DecisionCountdown decisions_;
    LoopCountdown loops_;
    Hooks hooks_;
    MarkProbe marks_;
    AccessProbe accesses_;
    CompareLogger compares_;
    TickCounter ticks_;
    FlowLogger flow_;
    std::array<Probe*, 9> in_use_{};
    std::size_t size_ = 0;
};

}  // namespace branchfuzz::runtime
