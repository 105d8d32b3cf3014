#include "tracer/runtime/snapshot/snapshot.h"

#include <sys/uio.h>

#include <bit>
#include <cerrno>
#include <cstring>

#include "tracer/runtime/guest/signal_capture.h"
#include "tracer/runtime/snapshot/start_up.h"

namespace branchfuzz::runtime {
namespace {

/// What /dev/null would say. Nothing if the kernel had better be asked.
std::optional<long> discard(const Syscall& call) {
    constexpr std::uint64_t kLongest = 1 << 30;
    if (call.number == SYS_write && call.args[2] < kLongest) return call.args[2];
    std::array<iovec, 8> parts{};
    if (call.number != SYS_writev || call.args[2] > parts.size() ||
        !read_guest(call.args[1], parts.data(), call.args[2] * sizeof(iovec))) {
        return std::nullopt;
    }
    std::uint64_t size = 0;
    for (const iovec& part : parts) size += std::min<std::uint64_t>(part.iov_len, kLongest);
    return size < kLongest ? std::optional<long>(size) : std::nullopt;
}

}  // namespace

bool Snapshot::capture(Runtime& runtime, const Thread& thread) {
    if (!descriptors_.capture()) return false;
    Pages::grow_stack(thread.registers[abi::kStackPointer]);
    fits_ = mappings_.capture(runtime) && pages_.capture(runtime, mappings_);
    pc_ = thread.pc;
    flags_ = thread.flags;
    fs_ = thread.guest_fs;
    registers_ = thread.registers;
    vectors_ = thread.vectors;
    handled_crash_ = thread.handled_crash;
    actions_ = *thread.signals.actions;
    blocked_ = thread.signals.blocked;
    alternate_stack_ = thread.signals.alternate_stack;
    return true;
}

bool Snapshot::start(Thread& thread) {
    return descriptors_.back_up() && fits_ && pages_.start_tracking(thread[Reg::rsp]);
}

void Snapshot::abandon() {
    descriptors_.close_backups();
    pages_.stop_tracking();
}

Snapshot::Verdict Snapshot::prepare_for(Runtime& runtime, const Syscall& call, Effect effect) {
    const std::uint64_t first = call.args[0];
    switch (effect) {
        case Effect::none:
        case Effect::personal:
        case Effect::examines_path: return {};
        case Effect::changes_memory: {
            const std::optional<long> result = mappings_.perform(runtime, call);
            return {result.has_value(), result};
        }
        case Effect::opens: {
            const PathArguments arguments = path_arguments_of(call);
            changed_files_ = changed_files_ || arguments.may_write;
            return {!shows_descriptors(arguments.path)};
        }
        case Effect::changes_files: changed_files_ = true; return {};
        case Effect::changes_signal_action:
            if (call.args[1] != 0 && first - 1 < kLastSignal)
                changed_actions_ |= signal_bit(static_cast<int>(first));
            return {};
        case Effect::changes_umask: return {};
        case Effect::inherited:
        case Effect::exits:
        case Effect::unknown: return {false};
        default: break;
    }
    if (Descriptors::is_own(first)) return {true, -EBADF};
    if (effect == Effect::writes_descriptor && descriptors_.discards(first))
        return {true, discard(call)};
    if (effect == Effect::replaces_descriptor) return {descriptors_.note_change(call.args[1])};
    // One beyond the limit is not open, so nothing will happen.
    if (effect == Effect::changes_descriptor) descriptors_.note_change(first);
    if (call.number == SYS_read && first == 0 && descriptors_.is_original(0) &&
        runtime.channel.settings.input_on_stdin) {
        runtime.channel.control.run.input_touched = true;
    }
    return {};
}

bool Snapshot::note_result(Effect effect, long result) {
    if (effect == Effect::changes_umask && !umask_) umask_ = result;
    const bool is_descriptor = effect == Effect::opens || effect == Effect::makes_descriptor;
    return !is_descriptor || result < 0 || descriptors_.note_change(result);
}

bool Snapshot::restore(Runtime& runtime, Thread& thread) {
    mappings_.restore(runtime);
    if (!pages_.restore()) return false;
    descriptors_.restore();
    restore_signals(thread);
    if (umask_) sys(SYS_umask, *umask_);
    umask_.reset();
    changed_files_ = false;

    thread.pc = pc_;
    thread.flags = flags_;
    thread.guest_fs = fs_;
    thread.registers = registers_;
    thread.vectors = vectors_;
    thread.last_transfer = 0;
    thread.log_cursor = {};
    // Nothing can take back a signal that waits.
    return thread.signal_waits == 0 && thread.signals.taken == 0;
}

void Snapshot::restore_signals(Thread& thread) {
    GuestSignals& signals = thread.signals;
    // Taking a signal can reset its action.
    if (std::exchange(signals.has_had_handler, false)) {
        changed_actions_ = ~std::uint64_t{0};
        thread.handled_crash = handled_crash_;
    }
    for (; changed_actions_ != 0; changed_actions_ &= changed_actions_ - 1) {
        const int signal = std::countr_zero(changed_actions_) + 1;
        SignalAction& action = (*signals.actions)[signal];
        if (std::memcmp(&action, &actions_[signal], sizeof action) != 0)
            install_action(signal, action = actions_[signal]);
    }
    signals.alternate_stack = alternate_stack_;
    if (signals.blocked != blocked_) set_guest_mask(thread, blocked_);
}

}  // namespace branchfuzz::runtime
