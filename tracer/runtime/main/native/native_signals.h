/// The native CPU's handler, for every signal that Linux sends.
///
/// A signal is the only way from the guest to the runtime, and the door the only way back. So the
/// handler never returns to the guest: it sends the thread to `enter_runtime` with a NativeExit.
#pragma once

#include <csignal>
#include <cstdint>

namespace branchfuzz::runtime {

/// The values of `Context::exit`.
enum class NativeExit : std::uint8_t {
    /// The thread has not been entered after all.
    given_up,
    /// It has a fault, or a signal waits for it.
    signal,
    /// It can just go on.
    mended,
    tick,
    call,
    legacy_call,
};

void handle_native_signal(int signal, siginfo_t* info, void* interrupted);

}  // namespace branchfuzz::runtime
