#include "tracer/runtime/kernel/threads/futex.h"

#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/time/time_calls.h"

namespace branchfuzz::runtime::threads {
namespace {

constexpr std::uint32_t kAnyBit = FUTEX_BITSET_MATCH_ANY;

int command_of(const Call& call) {
    return call.number_at(1) & FUTEX_CMD_MASK;
}

bool is_private(const Call& call) {
    return (call.args[1] & FUTEX_PRIVATE_FLAG) != 0;
}

/// Whether someone who does not take turns with the caller may wait on a futex, or wake it.
bool is_in_linux(Kernel& kernel, bool is_private) {
    return kernel.space().is_shared() || (!is_private && kernel.run().processes.has_others());
}

/// The thread that has waited longest on `address`, for any of `bits`; null if none does.
Thread* first_waiter(Kernel& kernel, Address address, std::uint32_t bits = kAnyBit) {
    Thread* first = nullptr;
    for (Thread* thread : kernel.scheduler().threads()) {
        const Wait& wait = thread->wait;
        if (wait.futex == address && (wait.futex_bits & bits) != 0 && !wait.is_woken &&
            (first == nullptr || wait.ticket < first->wait.ticket)) {
            first = thread;
        }
    }
    return first;
}

long wake(Kernel& kernel, Address address, int most, std::uint32_t bits, bool is_private) {
    long woken = 0;
    do {
        Thread* const waiter = first_waiter(kernel, address, bits);
        if (waiter == nullptr) break;
        waiter->wait.is_woken = true;
    } while (++woken < most);
    if (woken < std::max(most, 1) && is_in_linux(kernel, is_private)) {
        const int operation = FUTEX_WAKE_BITSET | (is_private ? FUTEX_PRIVATE_FLAG : 0);
        woken += std::max(sys(SYS_futex, address, operation, most - woken, 0, 0, bits), 0L);
    }
    return woken;
}

long set_deadline(Call& call) {
    if (call.thread.wait.is_retry) return 0;
    const int command = command_of(call);
    const bool is_realtime = command == FUTEX_LOCK_PI || (call.args[1] & FUTEX_CLOCK_REALTIME) != 0;
    return time::set_deadline(call, call.args[3], is_realtime ? CLOCK_REALTIME : CLOCK_MONOTONIC,
                              command != FUTEX_WAIT);
}

long wait_in_linux(Call& call) {
    call.args[3] = 0;
    call.thread.wait.futex = 0;
    const bool has_deadline = call.thread.wait.deadline != kNever;
    std::uint32_t value = 0;
    if (is_past_deadline(call)) {
        const bool compares =
            command_of(call) == FUTEX_WAIT || command_of(call) == FUTEX_WAIT_BITSET;
        return compares && read_guest(call.args[0], value) &&
                       value != static_cast<std::uint32_t>(call.args[2])
                   ? -EAGAIN
                   : -ETIMEDOUT;
    }
    const long result = pass_blocking(call);
    return result == kRestartable && has_deadline ? -EINTR : result;
}

void join_queue(Call& call, std::uint32_t bits) {
    Wait& wait = call.thread.wait;
    wait.futex = call.args[0];
    wait.futex_bits = bits;
    wait.ticket = call.kernel.scheduler().next_ticket();
}

long wait(Call& call, std::uint32_t bits) {
    Kernel& kernel = call.kernel;
    Wait& wait = call.thread.wait;
    if (wait.is_woken) return 0;
    if (bits == 0) return -EINVAL;
    if (const long result = set_deadline(call); result != 0) return result;
    const bool is_shared = is_in_linux(kernel, is_private(call));
    if (is_shared && kernel.scheduler().is_alone() && !kernel.shows_idleness())
        return wait_in_linux(call);

    // Another process's wake cannot be seen, but the change that comes with it can.
    if (wait.futex == 0 || wait.what == Wait::For::change) {
        std::uint32_t value = 0;
        if (!read_guest(call.args[0], value)) return -EFAULT;
        if (value != static_cast<std::uint32_t>(call.args[2])) return wait.is_retry ? 0 : -EAGAIN;
    }
    if (wait.futex == 0) join_queue(call, bits);
    if (is_past_deadline(call)) return -ETIMEDOUT;
    return wait_for(call, is_shared ? Wait::For::change : Wait::For::futex,
                    wait.deadline == kNever ? kRestartable : -EINTR);
}

long requeue(Call& call) {
    const int most_moved = call.number_at(3);
    if (call.number_at(2) < 0 || most_moved < 0) return -EINVAL;
    if (command_of(call) == FUTEX_CMP_REQUEUE) {
        std::uint32_t value = 0;
        if (!read_guest(call.args[0], value)) return -EFAULT;
        if (value != static_cast<std::uint32_t>(call.args[5])) return -EAGAIN;
    }
    const long woken =
        call.args[2] == 0 ? 0 : wake(call.kernel, call.args[0], call.number_at(2), kAnyBit, true);
    long moved = 0;
    for (; moved < most_moved && call.args[0] != call.args[4]; ++moved) {
        Thread* const waiter = first_waiter(call.kernel, call.args[0]);
        if (waiter == nullptr) break;
        waiter->wait.futex = call.args[4];
        waiter->wait.ticket = call.kernel.scheduler().next_ticket();
    }
    return woken + moved;
}

/// Linux changes the second word, and wakes those who wait there. Which of ours to wake follows
/// from the value that the word had.
long wake_with_operation(Call& call) {
    std::int32_t old = 0;
    if (!read_guest(call.args[4], old) || !write_guest(call.args[4], old)) return -EFAULT;
    const long result = pass(call);
    if (result < 0) return result;
    const std::int32_t operand = call.number_at(5) << 20 >> 20;
    const std::array holds{old == operand, old != operand,  (old < operand),
                           old <= operand, (old > operand), old >= operand};
    const bool wakes_second = holds[(call.args[5] >> 24) % 16 % holds.size()];
    return result + wake(call.kernel, call.args[0], call.number_at(2), kAnyBit, true) +
           (wakes_second ? wake(call.kernel, call.args[4], call.number_at(3), kAnyBit, true) : 0);
}

/// Priorities mean nothing to threads that take turns, so these are plain locks that know their
/// owner.
long lock_with_owner(Call& call) {
    Wait& wait = call.thread.wait;
    const bool only_tries = command_of(call) == FUTEX_TRYLOCK_PI;
    if (const long result = only_tries ? 0 : set_deadline(call); result != 0) return result;
    std::uint32_t value = 0;
    if (!read_guest(call.args[0], value)) return -EFAULT;
    const auto owner = static_cast<pid_t>(value & FUTEX_TID_MASK);
    if (owner == call.thread.tid) return wait.is_woken ? 0 : -EDEADLK;
    if (owner == 0) {
        const std::uint32_t kept = value & (FUTEX_OWNER_DIED | FUTEX_WAITERS);
        return answer(call.args[0], kept | static_cast<std::uint32_t>(call.thread.tid));
    }
    if (only_tries) return -EAGAIN;
    const bool is_ours = call.kernel.scheduler().find(owner) != nullptr;
    if (!is_ours && !is_in_linux(call.kernel, is_private(call))) return -ESRCH;
    if (is_past_deadline(call)) return -ETIMEDOUT;
    if (is_ours && !write_guest(call.args[0], value | FUTEX_WAITERS)) return -EFAULT;
    if (wait.futex == 0) join_queue(call, kAnyBit);
    wait.is_woken = false;
    return wait_for(call, is_ours ? Wait::For::futex : Wait::For::change, kNotStarted);
}

long unlock_with_owner(Call& call) {
    std::uint32_t value = 0;
    if (!read_guest(call.args[0], value)) return -EFAULT;
    if (static_cast<pid_t>(value & FUTEX_TID_MASK) != call.thread.tid) return -EPERM;
    Thread* const heir = first_waiter(call.kernel, call.args[0]);
    if (heir != nullptr) heir->wait.is_woken = true;
    return answer(call.args[0], heir != nullptr ? FUTEX_WAITERS | heir->tid : 0U);
}

long futex_of_real_threads(Call& call) {
    switch (command_of(call)) {
        case FUTEX_WAIT:
        case FUTEX_WAIT_BITSET:
        case FUTEX_WAIT_REQUEUE_PI:
        case FUTEX_LOCK_PI:
        case FUTEX_LOCK_PI2: {
            const long result = set_deadline(call);
            return result != 0 ? result : wait_in_linux(call);
        }
        default: return pass(call);
    }
}

void release_robust(Kernel& kernel, const Thread& thread, Address word) {
    std::uint32_t value = 0;
    if (!read_guest(word, value) || static_cast<pid_t>(value & FUTEX_TID_MASK) != thread.tid)
        return;
    write_guest(word, (value & FUTEX_WAITERS) | FUTEX_OWNER_DIED);
    if ((value & FUTEX_WAITERS) != 0) wake(kernel, word, 1, kAnyBit, false);
}

}  // namespace

long futex(Call& call) {
    if (call.kernel.scheduler().has_real_threads()) return futex_of_real_threads(call);
    if (call.args[0] % sizeof(std::uint32_t) != 0) return -EINVAL;
    if (call.args[0] == 0) return pass(call);
    const auto bits = static_cast<std::uint32_t>(call.args[5]);
    switch (command_of(call)) {
        case FUTEX_WAIT: return wait(call, kAnyBit);
        case FUTEX_WAIT_BITSET: return wait(call, bits);
        case FUTEX_WAKE:
            return wake(call.kernel, call.args[0], call.number_at(2), kAnyBit, is_private(call));
        case FUTEX_WAKE_BITSET:
            return bits == 0
                       ? -EINVAL
                       : wake(call.kernel, call.args[0], call.number_at(2), bits, is_private(call));
        case FUTEX_REQUEUE:
        case FUTEX_CMP_REQUEUE: return requeue(call);
        case FUTEX_WAKE_OP: return wake_with_operation(call);
        case FUTEX_LOCK_PI:
        case FUTEX_LOCK_PI2:
        case FUTEX_TRYLOCK_PI: return lock_with_owner(call);
        case FUTEX_UNLOCK_PI: return unlock_with_owner(call);
        default: return -ENOSYS;
    }
}

void release_futexes(Kernel& kernel, Thread& thread) {
    struct {
        Address first;
        std::int64_t offset;
        Address pending;
    } head{};
    if (thread.robust_list != 0 && read_guest(thread.robust_list, head)) {
        // The lowest bit of a link says that its futex has priority inheritance.
        constexpr Address kLink = ~Address{1};
        Address entry = head.first & kLink;
        for (int left = ROBUST_LIST_LIMIT; left != 0 && entry != thread.robust_list; --left) {
            Address next = 0;
            if (!read_guest(entry, next)) break;
            release_robust(kernel, thread, entry + head.offset);
            entry = next & kLink;
        }
        if (head.pending != 0) release_robust(kernel, thread, (head.pending & kLink) + head.offset);
    }
    if (thread.tid_address != 0 && write_guest(thread.tid_address, pid_t{0}))
        wake(kernel, thread.tid_address, 1, kAnyBit, false);
}

}  // namespace branchfuzz::runtime::threads
