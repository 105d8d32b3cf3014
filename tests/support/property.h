#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include <cstdlib>

#include "tracer/base/bytes.h"

namespace branchfuzz::testing {

/// Properties are checked on the same cases every time, unless RC_PARAMS asks for others.
inline const int kSeeded = setenv("RC_PARAMS", "seed=1 max_success=300", 0);

/// A number from `least` to `most`, whatever the size of the case.
template <typename T>
T any_between(T least, T most) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<T>(least, most + 1));
}

/// `bytes` with a few of the first `reach` overwritten, and sometimes cut short.
inline Bytes damaged(Bytes bytes, std::size_t reach = SIZE_MAX) {
    for (int i = any_between(1, 6); i > 0; --i) {
        bytes[any_between<std::size_t>(0, std::min(reach, bytes.size()) - 1)] = any_between(0, 255);
    }
    if (any_between(0, 3) == 0) bytes.resize(any_between<std::size_t>(0, bytes.size()));
    bytes.shrink_to_fit();
    return bytes;
}

}  // namespace branchfuzz::testing
