#pragma once

#include "tracer/runtime/translate/linker.h"
#include "tracer/runtime/translate/probes/probe.h"

namespace branchfuzz::runtime {

/// Logs the operands of the compares and calls in covered code (abi/compare_log.h).
class CompareLogger final : public Probe {
public:
    CompareLogger(CodeCache& cache, Linker& linker) : cache_(cache), linker_(linker) {}

    void emit_before(Spot& spot, const Instruction& instruction) override;

private:
    CodeCache& cache_;
    Linker& linker_;
};

/// Logs the arguments of the call that an exit of kind `log_call` stands before.
void log_call(abi::Channel& channel, Context& context, const Exit& exit);

}  // namespace branchfuzz::runtime
