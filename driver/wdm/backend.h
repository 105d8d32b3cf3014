/// What a driver links besides entry.cpp: real_backend.cpp, or the tests' model of a CPU.
#pragma once

#include "driver/core/profiler.h"

namespace branchfuzz::driver {

struct Backend {
    const wchar_t* device_name;
    const wchar_t* link_name;
    Profiler& profiler;
    /// Serves a request that the profiler does not know. May be null.
    Reply (*control)(std::uint32_t code, std::span<const std::byte> input);
};

/// A driver runs no constructors, so this and all that it refers to are `constinit`.
extern const Backend kBackend;  // NOLINT(bugprone-dynamic-static-initializers)

}  // namespace branchfuzz::driver
