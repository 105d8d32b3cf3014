/// The panics of Rust and Go, which end a program with an exit status and no signal.
///
/// The status alone proves nothing, since Go's is also that of a wrong option, and nor does the
/// message, since a panic can be caught. So a crash is the message on standard error, and then an
/// exit with its language's status. Its place is where the message was written.
#pragma once

#include <string_view>

#include "tracer/serve/crash_report.h"

namespace branchfuzz::serve {

/// So much of a write is enough to tell.
constexpr std::size_t kPanicMessageStart = 128;

/// The status that a panic ends with, if one write to standard error with this start announces it;
/// else 0.
int panic_status_after(std::string_view written);

/// Thread `tid` (0: the caller) is announcing a panic.
void note_panic(abi::Channel& channel, pid_t tid, int status, std::uint64_t pc,
                const abi::Registers& registers);

/// A process of the run exits.
void note_exit(abi::Channel& channel, int status);

}  // namespace branchfuzz::serve
