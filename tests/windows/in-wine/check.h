/// GoogleTest is not packaged for the cross compiler. These programs print what has failed, and
/// return `failures`.
#pragma once

#include <cstdio>

namespace branchfuzz::testing {

inline int failures = 0;

inline void check(bool holds, const char* text, int line) {
    if (holds) return;
    std::printf("line %d: %s\n", line, text);
    ++failures;
}

}  // namespace branchfuzz::testing

#define CHECK(condition) branchfuzz::testing::check(condition, #condition, __LINE__)
