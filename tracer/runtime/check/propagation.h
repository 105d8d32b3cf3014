#pragma once

#include "tracer/runtime/check/taints.h"

namespace branchfuzz::runtime::check {

/// An uninitialised value that an instruction acts on.
struct Misuse {
    abi::MemoryError::Kind kind;
    Range origin;
};

/// Whether the instruction that is about to run takes an address or a decision from such a value.
std::optional<Misuse> find_misuse(const Operation& operation, Context& context, Taints& taints);

/// Gives what it will write the taints of what it reads.
///
/// In sums, logic and comparisons, a bit is tainted only if the uninitialised bits can change it.
/// The results of instructions that are not known here count as initialised. So a misuse can be
/// missed, but none is made up where Memcheck would see none.
void propagate(const Operation& operation, Context& context, Taints& taints);

/// For one whose data is not followed: its results have no taints. Those in memory are left alone
/// unless `with_memory`.
void clear_results(const Operation& operation, Context& context, Taints& taints, bool with_memory);

}  // namespace branchfuzz::runtime::check
