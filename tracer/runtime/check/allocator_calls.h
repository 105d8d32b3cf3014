#pragma once

#include "tracer/abi/c_library.h"
#include "tracer/runtime/check/inspector.h"

namespace branchfuzz::runtime::check {

/// Does what the function that the thread has just entered would do, on the checker's heap, and
/// sets its result. Returns false if the function is to run after all: its arguments then make it
/// fail, as only it can set errno.
bool stand_in_for(abi::Allocator function, const Inspector& inspector);

}  // namespace branchfuzz::runtime::check
