#pragma once

#include "tracer/runtime/translate/probes/countdown.h"

namespace branchfuzz::runtime {

/// Charges `Context::decisions_left` on both ways of each conditional branch in covered code, so
/// that a thread can be stopped between a check and what relies on it. It also does so before each
/// call there, which may take a lock; and again if the thread is stopped there.
class DecisionCountdown final : public Probe {
public:
    DecisionCountdown(CodeCache& cache, Linker& linker) : cache_(cache), linker_(linker) {}

    /// Says whether LoopCountdown emits its charges after these.
    void set_loops_follow(bool follow) { loops_follow_ = follow; }

    void emit_before(Spot& spot, const Instruction& instruction) override {
        using Kind = Instruction::Kind;
        if (spot.region.covered() &&
            (instruction.kind == Kind::call || instruction.kind == Kind::indirect_call))
            emit_charge(cache_, linker_, spot, instruction.address, Countdown::decisions);
    }
    void emit_way(Spot& spot, const Way& way) override {
        if (!spot.region.covered()) return;
        const bool is_loop = loops_follow_ && way.taken && goes_back(way.branch);
        emit_charge(cache_, linker_, spot, way.target(), Countdown::decisions,
                    is_loop ? std::optional(Countdown::loops) : std::nullopt);
    }
    [[nodiscard]] bool watches_taken(const Region& region,
                                     const Instruction& /*branch*/) const override {
        return region.covered();
    }

private:
    CodeCache& cache_;
    Linker& linker_;
    bool loops_follow_ = false;
};

}  // namespace branchfuzz::runtime
