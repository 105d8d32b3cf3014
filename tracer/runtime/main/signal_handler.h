/// The translated CPU's handler, for every signal that Linux sends.
///
/// It never runs guest code. It notes the signal, and gets the thread to the kernel with the
/// guest's registers intact.
///
/// - At a fault in translated code, the instruction's Origin gives the guest's pc and the one
///   register that may be spilled.
/// - Any other signal may arrive in the middle of the translator's additions. The handler then sets
///   the trap flag and steps until the thread is at an Origin or in the runtime.
/// - In the runtime it only makes sure that no system call blocks before the signal is looked at.
#pragma once

#include <csignal>

namespace branchfuzz::runtime {

void handle_host_signal(int signal, siginfo_t* info, void* interrupted);

}  // namespace branchfuzz::runtime
