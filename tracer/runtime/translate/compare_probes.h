/// The variant of translated code that logs the operands of compares (abi/compare_log.h).
#pragma once

#include "tracer/runtime/thread.h"
#include "tracer/runtime/translate/linker.h"

namespace branchfuzz::runtime {

/// Emits what logs the instruction's operands, if it is a compare or a call. That changes no flag,
/// and may fault as the instruction would, with r11 spilled.
void emit_compare_log(CodeCache& cache, Probes& probes, Linker& linker, const Region& region,
                      const Instruction& instruction);

/// Logs the arguments of the call that an exit of kind `log_call` stands before.
void log_call(abi::Channel& channel, Thread& thread, const Exit& exit);

}  // namespace branchfuzz::runtime
