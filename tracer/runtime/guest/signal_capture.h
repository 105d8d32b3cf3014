/// The runtime's own signal handler.
///
/// It takes every signal that the guest has a handler for, and every crash signal. It never runs
/// guest code: it notes the signal in the thread and gets the thread to the dispatcher with the
/// guest's registers intact.
///
/// - At a fault in translated code, the instruction's Origin gives the guest's pc and the one
///   register that may be spilled.
/// - Any other signal may arrive in the middle of the translator's additions. The handler then sets
///   the trap flag and steps until the thread is at an Origin or in the runtime.
/// - In the runtime it only makes sure that no system call blocks before the signal is delivered.
///
/// Once it has taken a signal, all others stay blocked until the guest's handler is set up. The
/// signals that the CPU raises are never really blocked; the runtime holds them back itself.
#pragma once

#include <cstdint>

#include "tracer/runtime/thread.h"

namespace branchfuzz::runtime {

using serve::signal_bit;

constexpr std::uint64_t kCpuSignals = signal_bit(SIGSEGV) | signal_bit(SIGBUS) |
                                      signal_bit(SIGILL) | signal_bit(SIGFPE) | signal_bit(SIGTRAP);

constexpr greg_t kTrapFlag = 0x100;

constexpr Address kDefaultAction = 0;
constexpr Address kIgnoreAction = 1;

/// Where a signal context keeps each general register.
constexpr std::array<int, 16> kContextSlots{REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                            REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                            REG_R12, REG_R13, REG_R14, REG_R15};

/// Takes over the signal settings that the process was started with.
void capture_signals(Thread& thread);

/// Gives the kernel the action that stands for the guest's.
long install_action(int signal, const SignalAction& guest);

/// Sets the kernel's mask to stand for the guest's mask `blocked`. Fails with SYSCALL_INTERRUPTED
/// if a signal must be delivered first.
long set_guest_mask(Thread& thread, std::uint64_t blocked);

/// Sets the kernel's mask alone, with the same result.
long set_kernel_mask(std::uint64_t blocked);

/// Queues a signal for the guest. A `forced` one can be neither blocked nor ignored.
void queue_signal(Thread& thread, const siginfo_t& info, bool forced);

/// The queued signals that the guest can take now.
std::uint64_t deliverable_signals(const Thread& thread);

/// Ends the process by a signal's default action. Returns only if that is not to end it.
void take_default_action(int signal);

}  // namespace branchfuzz::runtime
