#pragma once

#include "tracer/image/module_set.h"

namespace branchfuzz {

/// The kernel's own library, as this process has it. It has no code if there is none.
Module own_vdso();

}  // namespace branchfuzz
