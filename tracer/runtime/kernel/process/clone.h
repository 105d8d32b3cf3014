/// clone, fork and vfork. Whatever they start runs on the same CPU and kernel.
#pragma once

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime::process {

long clone(Call& call);
Undo undo_clone(const Call& call);

}  // namespace branchfuzz::runtime::process
