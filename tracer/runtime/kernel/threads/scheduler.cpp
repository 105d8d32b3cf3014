#include "tracer/runtime/kernel/threads/scheduler.h"

#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/threads/idle.h"

namespace branchfuzz::runtime {
namespace {

/// On the guest's clock: one pass of a loop, and a turn.
constexpr std::int64_t kLoopTime = 2;
constexpr std::int64_t kTurnTime = 100'000;

/// A seeded schedule stops threads so often at most, or its runs would seem to hang.
constexpr std::uint32_t kMostStops = 1000;
/// A look at an address costs a trip to the kernel.
constexpr std::uint32_t kMostLooks = 1U << 14;

}  // namespace

Thread* Scheduler::find(pid_t tid) const {
    const auto* const found = std::ranges::find(threads_, tid, &Thread::tid);
    return found != threads_.end() ? *found : nullptr;
}

bool Scheduler::is_alone() const {
    return has_real_threads_ || threads_.size() == 1;
}

void Scheduler::add(Kernel& kernel, Thread& thread) {
    threads_.add(&thread);
    if (threads_.size() == 1) return;
    has_real_threads_ = thread.host != threads_[0]->host;
    if (has_real_threads_) return;
    start_counting(kernel);
    // As on Linux, the thread that makes another goes on first.
    if (threads_.size() == 2) begin_turn(kernel, *threads_[0]);
    kernel.cpu().count_decisions();
    kernel.channel().control.run.has_threads = true;
}

void Scheduler::remove(Thread& thread) {
    Thread** const place = std::ranges::find(threads_, &thread);
    CHECK(place != threads_.end());
    next_position_ = place - threads_.begin();
    threads_.erase(place);
    thread.has_ended = true;
    thread.wait = {};
    if (preferred_ == &thread) preferred_ = nullptr;
    note_event();
}

void Scheduler::keep_only(Thread& thread) {
    threads_.clear();
    threads_.add(&thread);
    has_real_threads_ = false;
    preferred_ = nullptr;
}

void Scheduler::alert_others(const Thread& thread) const {
    if (!has_real_threads_) return;
    for (const Thread* other : threads_) {
        if (other != &thread && other->host->tid() != 0) other->host->kick();
    }
}

void Scheduler::follow(abi::Schedule schedule, Thread& current) {
    if (schedule == abi::kUsualSchedule || has_real_threads_) return;
    random_ = std::uint64_t{schedule} << 32;
    // Short turns find what is near the start, and long ones reach what is far from it.
    turn_scale_ = 1 + random_below(random_below(2) == 0 ? 6 : 18);
    stops_left_ = kMostStops;
    if (random_below(4) == 0) {
        looks_left_ = kMostLooks;
        place_seed_ = Entropy::mix(++random_);
        turn_scale_ = 1 + random_below(10);
    }
    current.decisions_left = UINT32_MAX;
}

void Scheduler::start_counting(Kernel& kernel) {
    if (std::exchange(counts_loops_, true)) return;
    kernel.cpu().count_loops();
    // Code from an earlier run may have been counting already.
    Thread& thread = Thread::current();
    thread.loops_granted = thread.loops_left;
}

void Scheduler::charge(Kernel& kernel, Thread& thread, std::int64_t extra) const {
    const std::uint32_t loops =
        std::exchange(thread.loops_granted, thread.loops_left) - thread.loops_left;
    const std::int64_t time = extra + (counts_loops_ ? loops * kLoopTime : 0);
    if (time == 0) return;
    thread.cpu_time += time;
    kernel.facts().cpu_time += time;
    kernel.clock().advance_by(time);
}

void Scheduler::grant_time(Kernel& kernel, Thread& thread) {
    ++events_;
    std::int64_t loops = UINT32_MAX;
    if (counts_loops_) {
        const std::int64_t left = is_alone() ? kTurnTime : thread.turn_end - kernel.clock().now();
        loops =
            std::clamp<std::int64_t>((left + kLoopTime - 1) / kLoopTime, 2, kTurnTime / kLoopTime);
    }
    thread.loops_left = thread.loops_granted = static_cast<std::uint32_t>(loops);
    if (!is_shuffling()) {
        thread.decisions_left = UINT32_MAX;
    } else if (looks_left_ != 0) {
        // A thread that was stopped before a call is charged for it again.
        thread.decisions_left = std::exchange(last_place_, thread.pc) == thread.pc ? 2 : 1;
    } else if (thread.decisions_left > 1U << turn_scale_) {
        thread.decisions_left =
            1 + random_below(std::uint64_t{1} << (1 + random_below(turn_scale_)));
    }
}

/// Lets the thread go on, unless it has stopped at one of the chosen addresses.
void Scheduler::look_at_place(Thread& thread) {
    --looks_left_;
    if (thread.pc == last_place_ ||
        Entropy::mix(place_seed_ ^ thread.pc) % (1U << turn_scale_) != 0)
        thread.decisions_left = UINT32_MAX;
}

bool Scheduler::is_turn_over(Kernel& kernel, Thread& thread) {
    if (thread.has_ended) return true;
    if (is_alone()) return false;
    if (thread.decisions_left == 0 && looks_left_ != 0) look_at_place(thread);
    return (thread.decisions_left == 0 && is_shuffling()) ||
           kernel.clock().now() >= thread.turn_end;
}

void Scheduler::yield(Thread& thread, Thread* next) {
    thread.turn_end = 0;
    preferred_ = next;
}

void Scheduler::note_blocked(Kernel& kernel, Thread& thread) const {
    thread.wait.is_blocked = true;
    thread.wait.tried_after = events_;
    thread.wait.tried_at = kernel.clock().now();
}

void Scheduler::note_finished_call(Thread& thread) {
    note_event();
    if (is_shuffling() && random_below(4 + turn_scale_) == 0) thread.decisions_left = 0;
}

bool Scheduler::may_go_on(Kernel& kernel, const Thread& thread, bool is_last_resort) const {
    const Wait& wait = thread.wait;
    if (!wait.is_blocked || wait.is_woken) return true;
    if (wait.deadline != kNever && kernel.clock().now() >= wait.deadline) return true;
    if (kernel.signals().ends_wait_of(kernel, thread)) return true;
    if (wait.what == Wait::For::nothing || wait.what == Wait::For::futex) return false;
    if (wait.what == Wait::For::slow_call && !is_last_resort)
        return kernel.clock().now() >= wait.tried_at + (10 * kTurnTime);
    return wait.tried_after != events_;
}

Thread* Scheduler::choose(Kernel& kernel, HostTask& host, bool is_last_resort) {
    if (has_real_threads_)
        return may_go_on(kernel, host.current(), is_last_resort) ? &host.current() : nullptr;
    if (preferred_ != nullptr) return std::exchange(preferred_, nullptr);
    const std::size_t count = threads_.size();
    const std::size_t first = is_shuffling() ? random_below(count) : next_position_;
    Thread* chosen = nullptr;
    for (std::size_t i = 0; i < count && (chosen == nullptr || chosen == &host.current()); ++i) {
        const std::size_t position = (first + i) % count;
        if (!may_go_on(kernel, *threads_[position], is_last_resort)) continue;
        chosen = threads_[position];
        next_position_ = position + 1;
    }
    return chosen;
}

/// Lets time pass, as if the thread that was stopped had lost its core, until a sleeper wakes.
void Scheduler::hold_up(Kernel& kernel) {
    constexpr std::int64_t kLongest = 10 * abi::kMillisecond;
    std::int64_t deadline = kNever;
    for (const Thread* thread : threads_) deadline = std::min(deadline, thread->wait.deadline);
    if (deadline - kernel.clock().now() > kLongest) return;
    kernel.clock().advance_to(deadline);
    // A program's own timeouts must not run out for it.
    stops_left_ -= std::min(stops_left_, kMostStops / 10);
}

void Scheduler::pass_turn(Kernel& kernel, HostTask& host) {
    Thread& last = host.current();
    if (is_shuffling() && last.decisions_left == 0) {
        --stops_left_;
        if (random_below(4) == 0) hold_up(kernel);
    }
    last.decisions_left = UINT32_MAX;
    last.spare = SpareRegisters::read();
    kernel.cpu().trace_interrupt(last);

    Thread* next = nullptr;
    for (;;) {
        next = choose(kernel, host, false);
        if (next == nullptr) next = choose(kernel, host, true);
        if (next != nullptr) break;
        wait_while_idle(kernel, host);
        kernel.catch_up(host);
    }
    begin_turn(kernel, *next);
    host.switch_to(*next);
    if (last.has_ended) kernel.space().release(last);
}

void Scheduler::begin_turn(Kernel& kernel, Thread& thread) {
    thread.wait.is_blocked = false;
    // On a real clock, a turn must outlast the switch to it.
    thread.turn_end = kernel.clock().now() + (kernel.is_repeatable() ? kTurnTime : 10 * kTurnTime);
}

std::uint64_t Scheduler::random_below(std::uint64_t limit) {
    return Entropy::mix(++random_) % limit;
}

}  // namespace branchfuzz::runtime
