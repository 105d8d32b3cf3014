/// Between branchfuzz-harness, the program that calls a harness library, and those who run it.
///
///   branchfuzz-harness LIBRARY [CAPACITY [persistent]]
///
/// For each input it makes the system call kNextInputCall(buffer_end, capacity, has_run). The
/// translator answers by putting the input before `buffer_end`, and gives its size. The kernel
/// knows no such call, and the program then reads its standard input. In persistent mode it first
/// executes INT3 with the call's number in rax, at which the native supervisor ends the last run.
#pragma once

#include <cstdint>
#include <string_view>

namespace branchfuzz::abi {

constexpr long kNextInputCall = 0x3bf0;

/// A persistent process ends after this many runs, or bytes of input, so that a crash's history is
/// bounded.
constexpr std::uint32_t kMostPersistentRuns = 10'000;
constexpr std::uint64_t kMostPersistentBytes = 4 << 20;

constexpr bool may_persist(std::uint64_t runs, std::uint64_t input_bytes) {
    return runs < kMostPersistentRuns && input_bytes <= kMostPersistentBytes;
}

/// An input that starts with this is several, for one process: each has its size in four bytes,
/// little-endian, and then its content.
constexpr std::string_view kSequenceMagic = "branchfuzz inputs 1\n";

}  // namespace branchfuzz::abi
