#include "tracer/runtime/kernel/threads/idle.h"

#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime {
namespace {

void add_wait(const Wait& wait, Awaited& all) {
    all.deadline = std::min(all.deadline, wait.deadline);
    if (wait.what == Wait::For::slow_call) all.is_blocked_in_linux = true;
    if (wait.what == Wait::For::change || wait.what == Wait::For::slow_call)
        all.needs_retries = true;
    if (wait.what != Wait::For::descriptors) return;
    for (const pollfd& watched : wait.watched) {
        if (all.descriptors.is_full()) {
            all.needs_retries = true;
        } else {
            all.descriptors.add(watched);
        }
    }
}

bool may_be_woken_from_outside(Kernel& kernel, const Awaited& awaited) {
    const bool watches = awaited.needs_retries || !awaited.descriptors.empty();
    return !kernel.is_repeatable() || kernel.space().is_shared() || awaited.is_blocked_in_linux ||
           (watches && kernel.descriptors().may_hear_from_outside()) ||
           kernel.run().processes.is_another_active();
}

}  // namespace

bool Awaited::may_watch(const Descriptors& table, int fd) const {
    return (needs_retries && !is_blocked_in_linux) ||
           std::ranges::any_of(descriptors, [&](const pollfd& watched) {
               return watched.fd == fd || table.peek(watched.fd).kind == Descriptor::Kind::poll_set;
           });
}

void wait_while_idle(Kernel& kernel, HostTask& host) {
    Awaited awaited;
    awaited.deadline = kernel.timers().next_deadline(kernel);
    for (const Thread* thread : kernel.scheduler().threads()) {
        if (thread->host == &host) add_wait(thread->wait, awaited);
    }
    if (kernel.supervisor().end_idleness(kernel, awaited)) return;

    Clock& clock = kernel.clock();
    std::int64_t left = awaited.deadline == kNever
                            ? kNever
                            : std::max<std::int64_t>(awaited.deadline - clock.now(), 0);
    if (!may_be_woken_from_outside(kernel, awaited)) {
        // A process that has ended since the last attempts may have left something behind.
        if (kernel.run().processes.has_lost_one() || host.has_mail()) {
            kernel.scheduler().note_event();
            return;
        }
        if (kernel.supervisor().skip_time(kernel, left)) {
            clock.advance_to(awaited.deadline);
            return;
        }
        awaited.deadline = left = kNever;
    }

    const std::int64_t longest = (awaited.needs_retries ? 1 : 10) * abi::kMillisecond;
    timespec limit = abi::to_timespec(std::min(left, longest));
    const Clock::RealWait wait = clock.begin_real_wait();
    block_in_linux(kernel, {SYS_ppoll,
                            {abi::to_word(awaited.descriptors.begin()), awaited.descriptors.size(),
                             abi::to_word(&limit)}});
    clock.end_real_wait(wait, awaited.deadline);
    kernel.scheduler().note_event();
}

}  // namespace branchfuzz::runtime
