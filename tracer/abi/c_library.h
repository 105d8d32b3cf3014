/// The functions of the C and C++ libraries that the memory checker and the guarded heap know.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace branchfuzz::abi {

enum class Allocator : std::uint8_t {
    // clang-format off
    malloc, free, calloc, realloc, memalign, aligned_alloc, posix_memalign, valloc, pvalloc,
    usable_size
    // clang-format on
};

/// In the same order.
constexpr auto kAllocatorNames = std::to_array<std::string_view>(
    {"malloc", "free", "calloc", "realloc", "memalign", "aligned_alloc", "posix_memalign", "valloc",
     "pvalloc", "malloc_usable_size"});

/// A program expects a large request to fail now and then. A smaller one fails only by our doing,
/// and the run is then refused.
constexpr std::uint64_t kLeastSizeThatMayFail = 1 << 20;

enum class Operator : std::uint8_t { new_one, new_array, delete_one, delete_array };

/// How the mangled names of all their forms start, in the same order.
constexpr auto kOperatorPrefixes =
    std::to_array<std::string_view>({"_Znwm", "_Znam", "_ZdlPv", "_ZdaPv"});

/// The routines on strings and memory, which load whole vectors beyond what they are asked for.
constexpr auto kRoutineNames = std::to_array<std::string_view>(
    {"memcpy",  "mempcpy", "memset",    "memcmp",  "strlen", "strnlen", "strchr",     "strchrnul",
     "strrchr", "memchr",  "rawmemchr", "memrchr", "strcmp", "strncmp", "strcasecmp", "strncasecmp",
     "strcpy",  "stpcpy",  "strncpy",   "stpncpy", "strcat", "strncat", "strstr",     "strspn",
     "strcspn", "strpbrk", "wmemset",   "wmemcmp", "wcslen", "wcsnlen", "wcschr",     "wcsrchr",
     "wmemchr", "wcscmp",  "wcsncmp",   "wcscpy"});

}  // namespace branchfuzz::abi
