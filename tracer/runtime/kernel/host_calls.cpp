#include "tracer/runtime/kernel/host_calls.h"

#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime {
namespace {

/// How long a call may keep the host task from other threads.
constexpr std::int64_t kMoment = abi::kMillisecond / 5;

bool is_interruption(long result) {
    return result == kNotStarted || result == kRestartable || result == -EINTR;
}

bool has_host_task_to_itself(Kernel& kernel) {
    return kernel.scheduler().is_alone() && !kernel.shows_idleness();
}

/// How long Linux may block, in real time; kNever for as long as it likes.
std::int64_t time_to_block(Call& call) {
    Kernel& kernel = call.kernel;
    // That waits only for the gatekeeper, and to give up on it would move the guest's clock.
    if (kernel.shows_idleness() && call.number == SYS_connect && !call.thread.wait.is_retry)
        return abi::kSecond / 10;
    if (!has_host_task_to_itself(kernel)) return kMoment;
    const std::int64_t deadline =
        std::min(call.thread.wait.deadline, kernel.timers().next_deadline(kernel));
    return deadline == kNever ? kNever : std::max(deadline - kernel.clock().now(), kMoment);
}

}  // namespace

long pass(Call& call) {
    const auto& args = call.args;
    return sys(call.number, args[0], args[1], args[2], args[3], args[4], args[5]);
}

void let_next_process_start(Kernel& kernel) {
    if (std::exchange(kernel.facts().holds_others, false))
        kernel.run().processes.start_next_child();
}

long block_in_linux(Kernel& kernel, const Syscall& call) {
    let_next_process_start(kernel);
    kernel.space().unlock();
    const long result = guest_syscall(&call);
    kernel.space().lock();
    return result;
}

long pass_blocking(Call& call) {
    Kernel& kernel = call.kernel;
    HostTask& host = *call.thread.host;
    if (call.thread.wait.is_retry && kernel.signals().has_signal_for(kernel, call.thread))
        return kRestartable;
    for (;;) {
        const std::int64_t limit = time_to_block(call);
        const Clock::RealWait wait =
            limit != kNever ? kernel.clock().begin_real_wait() : Clock::RealWait{};
        if (limit != kNever) host.kick_after(limit);
        const long result = block_in_linux(kernel, {call.number, call.args});
        if (limit != kNever) {
            host.kick_after(0);
            kernel.clock().end_real_wait(wait, wait.guest_start + limit);
        }
        if (!is_interruption(result)) return result;

        kernel.catch_up(host);
        if (kernel.signals().has_signal_for(kernel, call.thread)) return result;
        if (is_past_deadline(call) || !has_host_task_to_itself(kernel)) {
            ++call.thread.wait.slow_attempts;
            return wait_for(call, Wait::For::slow_call, result);
        }
    }
}

bool may_block(Call& call) {
    return has_host_task_to_itself(call.kernel) && !call.kernel.timers().is_any_armed();
}

long wait_for(Call& call, Wait::For what, long if_interrupted) {
    if (call.kernel.signals().has_signal_for(call.kernel, call.thread)) return if_interrupted;
    call.thread.wait.what = what;
    return kBlocked;
}

long wait_for_descriptor(Call& call, int fd, short events, long if_interrupted) {
    call.thread.wait.watched.clear();
    call.thread.wait.watched.add({fd, events, 0});
    return wait_for(call, Wait::For::descriptors, if_interrupted);
}

bool is_past_deadline(const Call& call) {
    const std::int64_t deadline = call.thread.wait.deadline;
    return deadline != kNever && call.kernel.clock().now() >= deadline;
}

long deny(Call& /*call*/) {
    return -ENOSYS;
}

}  // namespace branchfuzz::runtime
