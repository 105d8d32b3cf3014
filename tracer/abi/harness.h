/// Between branchfuzz-harness, the program that calls a harness library, and those who run it.
///
///   branchfuzz-harness LIBRARY [CAPACITY [persistent]]
///
/// With a CAPACITY of 0 it only loads the library.
///
/// For each input it makes the system call kNextInputCall(buffer_end, capacity, has_run). The
/// translator answers by putting the input before `buffer_end`, and gives its size. The kernel
/// knows no such call, and the program then reads its standard input. In persistent mode it first
/// executes INT3 with the call's number in rax, at which the native supervisor ends the last run.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace branchfuzz::abi {

constexpr long kNextInputCall = 0x3bf0;

/// The exit status of a program whose libraries cannot be loaded.
constexpr int kLoaderFailed = 127;

/// The guarded heap makes this system call when it has no room for another guard. The run is then
/// refused with these words.
constexpr long kGuardsExhaustedCall = 0x3bf1;
constexpr std::string_view kGuardsExhausted =
    "--guard-heap cannot guard as many blocks as the program has in use.\nEach takes 8 KiB of "
    "address space, so raise -m. Before Linux 6.13 each also takes two of vm.max_map_count.";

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

inline bool is_sequence(std::span<const std::uint8_t> bytes) {
    return std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size())
        .starts_with(kSequenceMagic);
}

/// Calls `visit(input)` for each input of a sequence. The last may be cut short.
template <typename Visit>
void for_each_in_sequence(std::span<const std::uint8_t> sequence, Visit visit) {
    sequence = sequence.subspan(kSequenceMagic.size());
    for (std::uint32_t size = 0; sequence.size() >= sizeof size;
         sequence = sequence.subspan(size)) {
        std::memcpy(&size, sequence.data(), sizeof size);
        sequence = sequence.subspan(sizeof size);
        size = std::min<std::size_t>(size, sequence.size());
        visit(sequence.first(size));
    }
}

}  // namespace branchfuzz::abi
