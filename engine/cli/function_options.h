/// --function, and the options that go with it.
#pragma once

#include "engine/cli/target.h"
#include "engine/cli/target_settings.h"

namespace branchfuzz {

/// Throws an Error if the options do not go together.
FunctionSpec function_spec_of(const TargetSettings& given, const Bytes& lead_in);

/// Makes sure that the program gets to the target's function, if it has one. One that takes --data
/// and has no lead-in gets the first of `samples` that does so. Throws an Error that offers a
/// likelier place if none does.
void settle_function(Target& target, std::span<const Bytes> samples);

}  // namespace branchfuzz
