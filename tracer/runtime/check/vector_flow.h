#pragma once

#include "tracer/runtime/check/taints.h"

namespace branchfuzz::runtime::check {

/// The taints that an instruction on vectors or floating-point numbers gives. At most one is set.
struct VectorResult {
    /// Of its first operand.
    Taint bytes;
    Taint bits;
    /// As `Taints::undecided`.
    Taint undecided;
};

/// None if the instruction is not known here.
VectorResult follow_vectors(const Operation& operation, Context& context, Taints& taints);

}  // namespace branchfuzz::runtime::check
