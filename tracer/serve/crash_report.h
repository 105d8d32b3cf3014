#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>

#include "tracer/abi/channel.h"

namespace branchfuzz::serve {

constexpr std::uint64_t signal_bit(int signal) {
    return std::uint64_t{1} << (signal - 1);
}

/// A crash signal as a thread took it. `describe` completes the report.
abi::CrashReport crash_at(const siginfo_t& info, std::uint64_t pc, const abi::Registers& registers);

/// Fills in what the memory of thread `tid` (0: the caller) tells about a crash. `culprit` is the
/// instruction that jumped to the crash's pc, if that is known and the pc is wild; else the pc.
void describe(abi::Channel& channel, pid_t tid, abi::CrashReport& crash, std::uint64_t culprit);

/// Makes this the run's crash, unless it has one.
void publish(abi::Channel& channel, const abi::CrashReport& crash);

}  // namespace branchfuzz::serve
