#pragma once

#include "tracer/runtime/translate/probes/countdown.h"

namespace branchfuzz::runtime {

/// Charges `Context::loops_left`, in all code, for each branch that can close a loop: a direct one
/// that is taken and does not go forward, and every indirect jump and call.
///
/// A conditional branch is charged once it is taken. Any other is charged before it runs, and again
/// if the thread is stopped there, so a refill must be at least 2.
class LoopCountdown final : public Probe {
public:
    LoopCountdown(CodeCache& cache, Linker& linker) : cache_(cache), linker_(linker) {}

    void emit_before(Spot& spot, const Instruction& instruction) override {
        using Kind = Instruction::Kind;
        const Kind kind = instruction.kind;
        if (instruction.always_branches()
                ? goes_back(instruction)
                : kind == Kind::indirect_jump || kind == Kind::indirect_call) {
            emit_charge(cache_, linker_, spot, instruction.address, Countdown::loops);
        }
    }
    void emit_way(Spot& spot, const Way& way) override {
        if (way.taken && goes_back(way.branch))
            emit_charge(cache_, linker_, spot, way.target(), Countdown::loops);
    }
    [[nodiscard]] bool watches_taken(const Region& /*region*/,
                                     const Instruction& branch) const override {
        return goes_back(branch);
    }

private:
    CodeCache& cache_;
    Linker& linker_;
};

}  // namespace branchfuzz::runtime
