/// The calls on files that are not simply Linux's.
#pragma once

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime::files {

/// open, creat, openat and openat2.
long open(Call& call);
Undo undo_open(const Call& call);
/// The stat family, with dates on the guest's clock.
long stat(Call& call);
/// readlink and readlinkat.
long readlink(Call& call);
/// chdir and fchdir.
long chdir(Call& call);
long getdents64(Call& call);
long lseek(Call& call);

/// Which argument is the call's first path.
std::size_t path_index(const Call& call);
/// Returns 0 or a negative errno.
long read_guest_path(Address address, abi::Path& path);

}  // namespace branchfuzz::runtime::files
