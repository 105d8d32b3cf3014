/// How the native CPU marks its own hardware trace.
///
/// The guest and the runtime share a thread of Linux, so one trace holds both. All control passes
/// between them through the *door*, a page of code at a fixed address:
///
///     ... runtime ... kToGuest ─ the guest's code ─ signal ─ kFromGuest ... runtime ...
///
/// A reader keeps what lies between the two and drops the rest, so it never needs the runtime's
/// code.
///
/// The rest of the page is RET instructions, which the runtime calls to say what branches cannot.
/// It calls one for each byte of a value, and then the Word that tells what the value is. That
/// takes no system call, and has an exact place in the trace. To hear a call twice, as after an
/// interrupt, changes nothing.
#pragma once

#include <cstdint>

#include "tracer/abi/door_layout.h"
#include "tracer/abi/modules.h"

namespace branchfuzz::abi {

namespace door {

/// No sanitizer claims it.
constexpr std::uint64_t kStart = 0x5667'8000'0000;
constexpr std::uint64_t kSize = DOOR_SIZE;
/// The handler of all signals, and the instruction that enters the guest.
constexpr std::uint64_t kFromGuest = kStart + DOOR_FROM_GUEST;
constexpr std::uint64_t kToGuest = kStart + DOOR_TO_GUEST;

constexpr bool contains(std::uint64_t address) {
    return address - kStart < kSize;
}

/// A value has so many bytes. Its lowest is always said, and the others unless they are 0.
constexpr unsigned kDigits = DOOR_DIGITS;
constexpr std::uint64_t address_of_digit(unsigned position, std::uint8_t digit) {
    return kStart + (position << 8) + digit;
}

enum class Word : std::uint8_t {
    /// The guest's thread that runs next, or takes a signal. Said before each entry.
    thread,
    /// The number of the last CodeChange of its process. Said before each entry.
    layout,
    /// The instruction before which the guest has stopped. BTS may have no record of that.
    stop,
    /// The instruction there is a branch to an address that is not canonical. The CPU does not take
    /// it, but it is an edge under every tracer.
    impossible_branch,
    signal,
    /// A run begins. It may need no guest code, and must still show that tracing works.
    run,
};

constexpr std::uint64_t address_of(Word word) {
    return kStart + DOOR_WORDS + static_cast<unsigned>(word);
}

}  // namespace door

/// Addresses that have become code. The changes of a process form a chain from number 0, which is
/// no code at all. So a fork or a snapshot has to keep only a number.
struct CodeChange {
    /// The change before this one, whose number is lower.
    std::uint32_t before;
    /// That of `start`, covered or not. Module 0 is generated code.
    Place place;
    std::uint64_t start;
    std::uint64_t end;
};

}  // namespace branchfuzz::abi
