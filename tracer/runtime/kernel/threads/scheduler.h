#pragma once

#include "tracer/abi/channel.h"
#include "tracer/runtime/kernel/threads/host_task.h"

namespace branchfuzz::runtime {

class Kernel;

/// Decides which of a process's threads runs. Plain data.
///
/// Threads take turns on one host task, so that a fork holds them all and a run repeats exactly.
/// Nothing that differs from run to run has a say in the order. A turn is measured on the guest's
/// clock, which moves with the thread's loops and calls, and it ends early when the thread blocks,
/// yields, or executes PAUSE. So a spin lock costs at most one turn.
///
/// The usual schedule is round robin. Any other is a seed: turns then also end at a system call,
/// and after a random number of conditional branches and calls, or else at a random choice of them
/// by their addresses, so that a loop does not hide what comes after it. The next thread is chosen
/// at random, and one that is stopped may be held up until a sleeping one wakes. That is how races
/// are found.
///
/// With real threads each has a host task to itself, and Linux chooses between them.
class Scheduler {
public:
    [[nodiscard]] std::span<Thread* const> threads() const {
        return {threads_.begin(), threads_.end()};
    }
    /// Null if no thread of this process has that id.
    [[nodiscard]] Thread* find(pid_t tid) const;
    /// No other thread takes turns with the current one.
    [[nodiscard]] bool is_alone() const;
    [[nodiscard]] bool has_real_threads() const { return has_real_threads_; }

    void add(Kernel& kernel, Thread& thread);
    /// If the thread takes turns, it is the current one until the turn has passed.
    void remove(Thread& thread);
    /// For a new process, whose one thread this is.
    void keep_only(Thread& thread);
    /// Makes every other host task of the process look at its signals.
    void alert_others(const Thread& thread) const;

    void follow(abi::Schedule schedule, Thread& current);
    /// From now on time moves with the guest's loops.
    void start_counting(Kernel& kernel);
    /// Moves the clocks by what the thread has executed since it was last charged, and by `extra`.
    void charge(Kernel& kernel, Thread& thread, std::int64_t extra) const;
    /// Sets the countdowns of a thread that is about to run.
    void grant_time(Kernel& kernel, Thread& thread);

    bool is_turn_over(Kernel& kernel, Thread& thread);
    /// Ends the thread's turn, for `next` if that is not null.
    void yield(Thread& thread, Thread* next = nullptr);
    /// Makes the next thread that may be able to go on the current one, and waits if there is none.
    void pass_turn(Kernel& kernel, HostTask& host);

    /// Something has happened that may have ended a wait.
    void note_event() { ++events_; }
    /// It grows with those, and whenever a thread runs.
    [[nodiscard]] std::uint64_t events() const { return events_; }
    void note_blocked(Kernel& kernel, Thread& thread) const;
    void note_finished_call(Thread& thread);
    /// Gives places in the queues of futexes.
    std::uint64_t next_ticket() { return ++tickets_; }

private:
    [[nodiscard]] bool may_go_on(Kernel& kernel, const Thread& thread, bool is_last_resort) const;
    Thread* choose(Kernel& kernel, HostTask& host, bool is_last_resort);
    void look_at_place(Thread& thread);
    void hold_up(Kernel& kernel);
    static void begin_turn(Kernel& kernel, Thread& thread);
    [[nodiscard]] bool is_shuffling() const { return stops_left_ != 0 && threads_.size() > 1; }
    std::uint64_t random_below(std::uint64_t limit);

    std::uint64_t events_ = 1;
    std::uint64_t tickets_ = 0;
    bool counts_loops_ = false;
    bool has_real_threads_ = false;
    /// The position in `threads_` from which round robin looks for the next.
    std::size_t next_position_ = 0;
    Thread* preferred_ = nullptr;

    // Of a seeded schedule.
    std::uint64_t random_ = 0;
    /// Turns are up to two to this power branches long.
    std::uint32_t turn_scale_ = 0;
    std::uint32_t stops_left_ = 0;
    /// While it goes by addresses: how many more it looks at, what chooses them, and the last one.
    std::uint32_t looks_left_ = 0;
    std::uint64_t place_seed_ = 0;
    Address last_place_ = 0;

    Table<Thread*, 1U << 14> threads_;
};

}  // namespace branchfuzz::runtime
