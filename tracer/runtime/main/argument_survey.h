#pragma once

#include "tracer/abi/channel.h"
#include "tracer/runtime/machine/context.h"

namespace branchfuzz::runtime {

/// At a `surveyed` mark of `module`: notes in the channel's sightings which of the function's
/// arguments point to bytes of the input, or to its name. Only the first calls are looked at.
void survey_arguments(abi::Channel& channel, abi::ModuleNumber module, abi::CodeMark& mark,
                      const Context& context);

}  // namespace branchfuzz::runtime
