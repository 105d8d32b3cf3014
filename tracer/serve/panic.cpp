#include "tracer/serve/panic.h"

namespace branchfuzz::serve {

int panic_status_after(std::string_view written) {
    constexpr int kOfGo = 2;
    constexpr int kOfRust = 101;
    // Go writes each piece of a line by itself, and this one starts every traceback.
    if (written == "goroutine ") return kOfGo;
    // Rust writes "thread 'NAME' panicked at" whole or in pieces, with or without the thread's id.
    if (written.starts_with('\n')) written.remove_prefix(1);
    const bool may_be_rust =
        written.starts_with("thread '") || written.starts_with("' ") || written.starts_with(") ");
    return may_be_rust && written.find(" panicked at ") != std::string_view::npos ? kOfRust : 0;
}

void note_panic(abi::Channel& channel, pid_t tid, int status, std::uint64_t pc,
                const abi::Registers& registers) {
    abi::CrashReport crash{.signal = abi::kPanicSignal, .pc = pc, .registers = registers};
    describe(channel, tid, crash, pc);
    channel.control.panic = crash;
    channel.control.run.panic_status = status;
}

void note_exit(abi::Channel& channel, int status) {
    if (status != 0 && status == channel.control.run.panic_status)
        publish(channel, channel.control.panic);
}

}  // namespace branchfuzz::serve
