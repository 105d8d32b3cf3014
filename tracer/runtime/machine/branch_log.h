/// What translated code writes under `soft-pt`: one record for each way out of a block, in a buffer
/// of the thread's own. packet_stream.h turns the records into packets.
///
/// Appending needs no check for room: the buffer ends at a guard page, and the fault empties it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tracer/runtime/machine/context.h"

namespace branchfuzz::runtime {

struct LogRecord {
    enum class Kind : std::uint8_t {
        none,
        progress,     ///< Execution has got to `pc`, by direct branches if any.
        taken,        ///< A conditional branch to `pc` was taken.
        indirect,     ///< An indirect jump or call to `target`.
        ret,          ///< A return to `target`.
        leave,        ///< A direct branch to `pc`, which is in another region.
        taken_leave,  ///< The same for a conditional one.
        arrive,       ///< Covered code is entered at `pc`.
        syscall,
        interrupt,  ///< The guest is stopped before `pc`.
    };

    static constexpr bool has_target(Kind kind) {
        return kind == Kind::indirect || kind == Kind::ret;
    }

    /// `not_taken` counts the conditional branches that fell through before this event.
    static constexpr std::uint64_t pack(Kind kind, Address pc, std::uint8_t not_taken = 0) {
        return std::uint64_t{static_cast<std::uint8_t>(kind)} << 56 |
               std::uint64_t{not_taken} << 48 | (pc & kPcMask);
    }

    [[nodiscard]] Kind kind() const { return static_cast<Kind>(head >> 56); }
    [[nodiscard]] std::uint8_t not_taken() const { return static_cast<std::uint8_t>(head >> 48); }
    [[nodiscard]] Address pc() const { return has_target(kind()) ? target : head & kPcMask; }

    static constexpr std::uint64_t kPcMask = (std::uint64_t{1} << 48) - 1;

    std::uint64_t head = 0;
    Address target = 0;
};

/// Where a thread's branch log stood when it was last turned into packets.
struct LogCursor {
    /// A branch out of a region. The record after it tells whether it stayed in covered code.
    LogRecord undecided{};
    Address pc = 0;
    bool in_covered_code = false;
};

/// The buffer's place, as an offset from the thread's Context.
constexpr std::size_t kLogOffset = 16 << 10;
constexpr std::size_t kLogSize = 64 << 10;

}  // namespace branchfuzz::runtime
