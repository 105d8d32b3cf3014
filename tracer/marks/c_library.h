#pragma once

#include <vector>

#include "tracer/abi/marks.h"
#include "tracer/image/elf_file.h"

namespace branchfuzz {

/// What the memory checker needs to know of one module.
struct LibraryMarks {
    std::vector<abi::CodeMark> marks;
    /// It is not the GNU C or C++ library, and gives other modules its malloc, or its operator new
    /// or delete.
    bool has_own_malloc = false;
    bool has_own_operators = false;
};

/// Only the GNU C library's allocator is marked, shared or linked in. Another may have more ways in
/// than the standard ones, and its blocks would then meet ours.
LibraryMarks find_library_marks(const ElfFile& elf);

}  // namespace branchfuzz
