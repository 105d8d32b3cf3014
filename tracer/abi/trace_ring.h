#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "tracer/abi/modules.h"
#include "tracer/abi/syscall.h"

namespace branchfuzz::abi {

/// What packets cannot say. A record holds for the trace from `position` on, where a PSB
/// follows. The native supervisor writes only signals, and their `position` is the time.
struct Sideband {
    enum class Kind : std::uint32_t {
        thread,      ///< `id` is the thread that runs.
        new_layout,  ///< The `code` records that follow replace all earlier ones.
        code,        ///< [start, end) is covered code, and `place` is its first byte.
        signal,      ///< The thread takes signal `id`.
        lost,        ///< Trace is missing here.
    };

    std::uint64_t position = 0;
    Kind kind = Kind::lost;
    std::uint32_t id = 0;
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    Place place{};
};

/// PT packets on their way to the engine, under the protocol of perf's AUX area: `aux_head` and
/// `aux_tail` only grow and are taken modulo the size; the writer publishes the head with release
/// order, and the reader frees space by publishing the tail. Sideband records do the same in a ring
/// of their own, and are published before any packet that follows them.
///
/// Where hardware would drop trace on a full ring, the writer rings the engine and waits.
struct TraceRing {
    static constexpr std::uint64_t kAuxSize = 1U << 20;
    static constexpr std::uint64_t kSidebandSize = 4096;

    std::atomic<std::uint64_t> aux_head;
    std::atomic<std::uint64_t> aux_tail;
    std::atomic<std::uint64_t> sideband_head;
    std::atomic<std::uint64_t> sideband_tail;
    /// Rung by the reader once it has made room, if `writer_waits`.
    Futex drained;
    std::atomic<bool> writer_waits;

    std::array<Sideband, kSidebandSize> sideband;
    alignas(kPageSize) std::array<std::uint8_t, kAuxSize> aux;
};

}  // namespace branchfuzz::abi
