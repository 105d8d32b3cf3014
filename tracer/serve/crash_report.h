#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>

#include "tracer/abi/channel.h"

namespace branchfuzz::serve {

constexpr std::uint64_t signal_bit(int signal) {
    return std::uint64_t{1} << (signal - 1);
}

/// Adds a place to a crash's signature.
constexpr std::uint64_t mix(std::uint64_t hash, abi::Place place) {
    return (hash ^ (std::uint64_t{place.module} << 32 | place.offset)) * 0x9e3779b97f4a7c15;
}

/// A crash signal as a thread took it. `describe` completes the report.
abi::CrashReport crash_at(const siginfo_t& info, std::uint64_t pc, const abi::Registers& registers);

/// Fills in what the memory of thread `tid` (0: the caller) tells about a crash. `culprit` is the
/// instruction that jumped to the crash's pc, if that is known and the pc is wild; else the pc.
void describe(abi::Channel& channel, pid_t tid, abi::CrashReport& crash, std::uint64_t culprit);

/// Makes this the run's crash, unless it has one.
void publish(abi::Channel& channel, const abi::CrashReport& crash);

}  // namespace branchfuzz::serve
