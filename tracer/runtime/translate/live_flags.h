#pragma once

#include "tracer/runtime/translate/region.h"

namespace branchfuzz::runtime {

/// Whether the code at `pc` is sure to overwrite the flags that INC and DEC change before anything
/// reads them.
bool may_change_flags(const Region& region, Address pc);

}  // namespace branchfuzz::runtime
