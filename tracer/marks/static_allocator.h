/// Finding the GNU C library's allocator in a static program that has no names.
#pragma once

#include <map>

#include "tracer/abi/c_library.h"
#include "tracer/marks/function_list.h"

namespace branchfuzz {

using AllocatorOffsets = std::map<abi::Allocator, std::uint32_t>;

/// A quick look for its messages.
bool mentions_allocator(const ElfFile& elf);

/// Each function is known by the name in its assertions, or by what it calls. Empty unless all that
/// hand out or take back blocks are found, and once each.
AllocatorOffsets recognise_allocator(const FunctionList& functions);

}  // namespace branchfuzz
