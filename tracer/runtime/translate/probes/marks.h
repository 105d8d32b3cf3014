#pragma once

#include "tracer/runtime/translate/linker.h"
#include "tracer/runtime/translate/probes/probe.h"

namespace branchfuzz::runtime {

/// Exits to the runtime before the instructions that the engine has marked (abi/marks.h).
class MarkProbe final : public Probe {
public:
    MarkProbe(CodeCache& cache, Linker& linker) : cache_(cache), linker_(linker) {}

    void emit_before(Spot& spot, const Instruction& instruction) override;

private:
    void emit_heap_call(Spot& spot, const abi::CodeMark& mark, const Exit& exit);

    CodeCache& cache_;
    Linker& linker_;
};

}  // namespace branchfuzz::runtime
