/// System calls that take a path which the runtime has to know about.
#pragma once

#include <string_view>

#include "tracer/runtime/runtime.h"

namespace branchfuzz::runtime {

/// open, stat, readlink and their kin, whose path is argument `path_index`. /proc/self/exe is the
/// guest's program, and opening the input or a random device is noted.
long do_path_call(Runtime& runtime, Syscall call, std::size_t path_index);

/// Returns 0 or a negative errno.
long read_guest_path(Address address, abi::Path& path);

bool read_link(const char* link, abi::Path& target);

/// Whether a path is /proc/self/exe, under any of its names.
bool names_own_program(std::string_view path);

}  // namespace branchfuzz::runtime
