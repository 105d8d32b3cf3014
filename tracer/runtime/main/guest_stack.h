#pragma once

#include "tracer/runtime/main/loader.h"

namespace branchfuzz::runtime {

struct Images {
    LoadedImage program;
    LoadedImage loader;
};

/// Where a new program finds what it is started with.
struct GuestStack {
    Address pointer;
    /// The strings, and the vector.
    Range arguments;
    Range environment;
    Range auxiliary;
};

/// Fills an empty stack as if the runtime had been executed.
StartStack imitate_linux(Address top, const StartStrings& strings, Elf64_auxv_t* auxiliary);

/// Builds the stack that Linux would have, below the runtime's own lists. `script` replaces
/// the first argument, unless it is empty.
GuestStack build_stack(Kernel& kernel, const StartStack& start, std::span<const char* const> script,
                       const Images& images, const char* path);

}  // namespace branchfuzz::runtime
