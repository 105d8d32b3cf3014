#include "tracer/runtime/kernel/signals/signal_calls.h"

#include <fcntl.h>
#include <sys/signalfd.h>

#include "tracer/runtime/kernel/descriptors/descriptor_calls.h"
#include "tracer/runtime/kernel/descriptors/tick_file.h"
#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/signals/delivery.h"
#include "tracer/runtime/kernel/signals/frames.h"
#include "tracer/runtime/kernel/time/time_calls.h"

namespace branchfuzz::runtime::signals {
namespace {

constexpr std::size_t kSetSize = sizeof(std::uint64_t);

/// The arguments of any call that sends a signal.
struct Sending {
    /// Either may be 0, if the call does not name one.
    pid_t process = 0;
    pid_t thread = 0;
    int signal = 0;
    Address info = 0;
};

Sending sending_in(const Call& call) {
    const int first = call.number_at(0);
    const int second = call.number_at(1);
    switch (call.number) {
        case SYS_kill: return {first, 0, second};
        case SYS_tkill: return {0, first, second};
        case SYS_tgkill: return {first, second, call.number_at(2)};
        case SYS_rt_sigqueueinfo: return {first, 0, second, call.args[2]};
        default: return {first, second, call.number_at(2), call.args[3]};
    }
}

bool is_to_own_process(Kernel& kernel, const Sending& sending) {
    return sending.process == kernel.facts().id ||
           kernel.scheduler().find(sending.process != 0 ? sending.process : sending.thread) !=
               nullptr;
}

long send_to_another(Call& call, const Sending& sending) {
    const ProcessTable& processes = call.kernel.run().processes;
    const pid_t first = call.number_at(0);
    // The snapshot has left that process behind, and a run has its id.
    if (first > 0 && processes.to_host(first) == sys(SYS_getpid)) return 0;
    call.args[0] = first < -1 ? -processes.to_host(-first) : processes.to_host(first);
    if (sending.process != 0 && sending.thread != 0)
        call.args[1] = processes.to_host(sending.thread);
    // Some crash handlers end their whole process group.
    if (first == 0 && sending.signal == SIGKILL) report_handled_crash(call.kernel);
    return pass(call);
}

signalfd_siginfo describe(const siginfo_t& info) {
    signalfd_siginfo out{};
    out.ssi_signo = info.si_signo;
    out.ssi_errno = info.si_errno;
    out.ssi_code = info.si_code;
    if (info.si_code == SI_TIMER) {
        out.ssi_tid = info.si_timerid;
        out.ssi_overrun = info.si_overrun;
    } else {
        out.ssi_pid = info.si_pid;
        out.ssi_uid = info.si_uid;
    }
    if (info.si_code < 0) {
        out.ssi_int = info.si_int;
        out.ssi_ptr = abi::to_word(info.si_ptr);
    } else if (info.si_signo == SIGCHLD && info.si_code != SI_USER) {
        out.ssi_status = info.si_status;
    }
    return out;
}

}  // namespace

long rt_sigaction(Call& call) {
    const int signal = call.number_at(0);
    if (signal < 1 || signal > kLastSignal || call.args[3] != kSetSize) return -EINVAL;
    const SignalAction previous = call.kernel.signals().action(signal);
    if (call.args[1] != 0) {
        SignalAction action{};
        if (!read_guest(call.args[1], action)) return -EFAULT;
        if (signal == SIGKILL || signal == SIGSTOP) return -EINVAL;
        call.kernel.signals().set_action(call.kernel, signal, action);
    }
    return reply(call.args[2], previous);
}

long rt_sigprocmask(Call& call) {
    if (call.args[3] != kSetSize) return -EINVAL;
    const std::uint64_t previous = call.thread.signals.blocked;
    if (call.args[1] != 0) {
        std::uint64_t set = 0;
        if (!read_guest(call.args[1], set)) return -EFAULT;
        switch (call.number_at(0)) {
            case SIG_BLOCK: set |= previous; break;
            case SIG_UNBLOCK: set = previous & ~set; break;
            case SIG_SETMASK: break;
            default: return -EINVAL;
        }
        call.kernel.signals().set_mask(call.kernel, call.thread, set);
    }
    return reply(call.args[2], previous);
}

long rt_sigpending(Call& call) {
    if (call.args[1] > kSetSize) return -EINVAL;
    const Signals& signals = call.kernel.signals();
    const std::uint64_t pending = (signals.pending_for(0) | signals.pending_for(call.thread.tid)) &
                                  call.thread.signals.blocked;
    return write_guest(call.args[0], &pending, call.args[1]) ? 0 : -EFAULT;
}

long rt_sigreturn(Call& call) {
    Thread& thread = call.thread;
    thread.wait = {};
    if (const std::optional<std::uint64_t> blocked = leave_handler(thread)) {
        call.kernel.signals().set_mask(call.kernel, thread, *blocked);
    } else {
        raise_fetch_fault(thread, thread[Reg::rsp]);
    }
    return kNoResult;
}

long rt_sigtimedwait(Call& call) {
    std::uint64_t& wanted = call.thread.wait.wanted_signals;
    if (call.args[3] != kSetSize) return -EINVAL;
    if (!call.thread.wait.is_retry && !read_guest(call.args[0], wanted)) return -EFAULT;
    wanted &= ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
    if (const long result = time::set_deadline(call, call.args[2]); result != 0) return result;
    if (const auto info = call.kernel.signals().take_one_of(call.kernel, call.thread, wanted))
        return reply(call.args[1], *info, info->si_signo);
    return is_past_deadline(call) ? -EAGAIN : wait_for(call, Wait::For::nothing, -EINTR);
}

long rt_sigsuspend(Call& call) {
    const long result =
        call.args[0] == 0 ? -EFAULT : use_call_mask(call, call.args[0], call.args[1]);
    return result != 0 ? result : pause(call);
}

long pause(Call& call) {
    return wait_for(call, Wait::For::nothing, -EINTR);
}

long sigaltstack(Call& call) {
    const stack_t previous = describe_alternate_stack(call.thread);
    if (call.args[0] != 0) {
        stack_t stack{};
        if (!read_guest(call.args[0], stack)) return -EFAULT;
        if (const long result = set_alternate_stack(call.thread, stack); result != 0) return result;
    }
    return reply(call.args[1], previous);
}

long send(Call& call) {
    Kernel& kernel = call.kernel;
    const Sending sending = sending_in(call);
    if (!is_to_own_process(kernel, sending)) return send_to_another(call, sending);
    const bool names_thread = call.number != SYS_kill && call.number != SYS_rt_sigqueueinfo;
    if (names_thread && sending.thread <= 0) return -EINVAL;
    if (names_thread && kernel.scheduler().find(sending.thread) == nullptr) return -ESRCH;
    if (sending.signal < 0 || sending.signal > kLastSignal) return -EINVAL;

    siginfo_t info{};
    info.si_code = names_thread ? SI_TKILL : SI_USER;
    info.si_pid = kernel.facts().id;
    info.si_uid = static_cast<uid_t>(sys(SYS_getuid));
    const bool has_info =
        call.number == SYS_rt_sigqueueinfo || call.number == SYS_rt_tgsigqueueinfo;
    if (has_info && !read_guest(sending.info, info)) return -EFAULT;
    info.si_signo = sending.signal;
    if (sending.signal == SIGKILL || sending.signal == SIGSTOP)
        act_by_default(kernel, call.thread, info);
    if (sending.signal == 0 || sending.signal == SIGSTOP) return 0;
    return kernel.signals().send(kernel, info, sending.thread);
}

Undo undo_send(const Call& call) {
    const Sending sending = sending_in(call);
    if (sending.signal == 0) return Undo::nothing;
    if (is_to_own_process(call.kernel, sending))
        return sending.signal == SIGKILL ? Undo::impossible : Undo::nothing;
    const pid_t whom = sending.process != 0 ? sending.process : sending.thread;
    return whom != call.kernel.facts().parent && call.kernel.run().processes.find(whom) != nullptr
               ? Undo::children
               : Undo::impossible;
}

long signalfd(Call& call) {
    Kernel& kernel = call.kernel;
    const int flags = call.number == SYS_signalfd4 ? call.number_at(3) : 0;
    std::uint64_t mask = 0;
    if (call.args[2] != kSetSize) return -EINVAL;
    if (!read_guest(call.args[1], mask)) return -EFAULT;
    if ((flags & ~(SFD_CLOEXEC | SFD_NONBLOCK)) != 0) return -EINVAL;
    const long fd = call.fd() != -1 ? call.fd()
                                    : descriptors::note_new(kernel, tick_file::make(flags),
                                                            Descriptor::Kind::signals,
                                                            kernel.descriptors().next_object());
    if (fd < 0) return call.fd() != -1 ? -EBADF : fd;
    const Descriptor& descriptor = kernel.descriptors().examine(static_cast<int>(fd));
    if (descriptor.kind != Descriptor::Kind::signals)
        return descriptor.kind == Descriptor::Kind::closed ? -EBADF : -EINVAL;
    return kernel.signals().set_file(kernel, descriptor.object, mask) ? fd : -ENOMEM;
}

long read_signals(Call& call, Buffers& buffers) {
    const std::uint64_t size = buffers.size();
    Signals& signals = call.kernel.signals();
    const Signals::File* const file =
        signals.find_file(call.kernel.descriptors().examine(call.fd()).object);
    if (file == nullptr || size < sizeof(signalfd_siginfo)) return -EINVAL;
    std::uint64_t done = 0;
    for (; size - done >= sizeof(signalfd_siginfo); done += sizeof(signalfd_siginfo)) {
        const std::optional<siginfo_t> info =
            signals.take_one_of(call.kernel, call.thread, file->mask);
        if (!info) break;
        const signalfd_siginfo record = describe(*info);
        if (!buffers.fill_first(&record, sizeof record)) return -EFAULT;
    }
    if (done != 0) return static_cast<long>(done);
    if (is_nonblocking(call.fd())) return -EAGAIN;
    call.thread.wait.wanted_signals = file->mask & call.thread.signals.blocked;
    return wait_for(call, Wait::For::nothing, kRestartable);
}

long use_call_mask(Call& call, Address mask, std::uint64_t size) {
    if (mask == 0 || call.thread.wait.is_retry) return 0;
    std::uint64_t blocked = 0;
    if (size != kSetSize) return -EINVAL;
    if (!read_guest(mask, blocked)) return -EFAULT;
    call.kernel.signals().set_call_mask(call.kernel, call.thread, blocked);
    return 0;
}

}  // namespace branchfuzz::runtime::signals
