#pragma once

#include "tracer/runtime/check/inspector.h"

namespace branchfuzz::runtime::check {

/// Checks the memory that the call's row says it reads and writes. Refuses a program that would map
/// over the shadow.
void check_system_call(const Call& call, const Inspector& inspector);

/// Notes what it has written.
void note_system_call(const Call& call, long result, Taints& taints);

/// For a call of which that is not known: a structure that `argument` points to may be filled in.
void forget_structure_at(Address argument, Taints& taints);

}  // namespace branchfuzz::runtime::check
