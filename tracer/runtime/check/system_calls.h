#pragma once

#include "tracer/runtime/check/inspector.h"

namespace branchfuzz::runtime::check {

/// Checks the memory that the call's row says it reads and writes. Refuses a program that would map
/// over the shadow.
void check_system_call(const Call& call, const Inspector& inspector);

/// Notes what it has written.
void note_system_call(const Call& call, long result, Taints& taints);

/// The parts of those two that need no row, and so serve for the vDSO too. A call that has no
/// signature may fill in a structure at any argument.
void check_signature(long number, std::span<const std::uint64_t> arguments,
                     const Inspector& inspector);
void note_signature(long number, std::span<const std::uint64_t> arguments, Taints& taints);

}  // namespace branchfuzz::runtime::check
