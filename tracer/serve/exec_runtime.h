#pragma once

#include <array>
#include <cstddef>

#include "tracer/abi/runtime_start.h"
#include "tracer/abi/text.h"

namespace branchfuzz::serve {

/// The environment with which the runtime is executed. Large: give it zeroed pages of its own.
class RuntimeEnvironment {
public:
    /// Returns null if the program's `environment` is larger than any kernel takes.
    char** build(int channel_id, abi::Role role, const char* program, const char* name,
                 const char* const* environment);

private:
    bool add(std::string_view entry);

    std::size_t count_;
    abi::Text<6U << 20> text_;
    std::array<char*, 1U << 18> entries_;
};

}  // namespace branchfuzz::serve
