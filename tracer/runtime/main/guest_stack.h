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

/// Builds the stack that Linux would have, below the runtime's own first frame. `script` replaces
/// the first argument, unless it is empty.
GuestStack build_stack(Kernel& kernel, const StartStack& start, std::span<const char* const> script,
                       const Images& images, const char* path);

}  // namespace branchfuzz::runtime
