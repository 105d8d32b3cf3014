/// Finds the moment at which every process of a target is idle, and has them take turns until then.
///
/// A process that has nothing to do rings the next one that has not tried its calls since anything
/// last happened, and sleeps until it is rung itself. When there is none, the target stands still.
/// So one process runs at a time, in an order that repeats. That order is only a courtesy: one that
/// has not been rung for 20 ms tries its calls anyway, since the other may be spinning for it.
#pragma once

#include "tracer/runtime/kernel/process/process_table.h"
#include "tracer/runtime/kernel/threads/thread.h"

namespace branchfuzz::runtime {

class Kernel;

class Standstill {
public:
    /// What an idle process says of itself, or all of them together. Times are the guest's.
    struct Report {
        bool has_socket = false;
        bool has_unread = false;
        std::int64_t deadline = kNever;
        std::int64_t pause_end = kNever;
        /// The process with the highest takes the next step; of several, the youngest.
        int claim = 0;
    };

    struct Shared {
        /// In the order of the process table.
        struct Seat {
            /// The activity after which the process has found nothing to do; 0 while it runs.
            std::atomic<std::uint64_t> idle_after;
            Report report;
            abi::Futex bell;
            /// The id of the process here that is about to exit, and of the one that has.
            std::atomic<pid_t> leaving;
            std::atomic<pid_t> gone;
        };

        void forget_processes();

        /// Counts what may have given some process something to do.
        std::atomic<std::uint64_t> activity;
        /// Processes of an earlier era never act again.
        std::atomic<std::uint32_t> era;
        std::atomic<std::size_t> seats_used;
        std::array<Seat, ProcessTable::kMost> seats;
    };

    explicit Standstill(Shared& shared) : shared_(shared), era_(shared.era) {}

    /// For an idle process. Gives the report of all if the target stands still and the next step is
    /// the caller's. Else it returns when the caller's threads are to try their calls again.
    std::optional<Report> await(Kernel& kernel, const Report& own);
    /// After a step.
    void note_activity(Kernel& kernel);
    /// Before the caller exits.
    void leave(Kernel& kernel);
    void wake_all(Kernel& kernel);

    /// Whether every other process is idle, or gone.
    bool are_others_idle(Kernel& kernel);
    void begin_era() { era_ = ++shared_.era; }

private:
    using Seat = Shared::Seat;

    /// Null if the process table has had no room for the caller.
    Seat* own_seat(Kernel& kernel);
    bool is_present(Kernel& kernel, std::size_t index);
    bool look_for_the_dead(Kernel& kernel);
    Seat* next_to_try(Kernel& kernel, const Seat& own);
    Seat* combine(Kernel& kernel, Report& all);
    void sleep(Kernel& kernel, Seat& own, std::uint32_t rings);

    Shared& shared_;
    std::uint32_t era_;
    /// The activity and the scheduler's events when this process last woke.
    std::uint64_t woke_after_ = 0;
    std::uint64_t events_ = 0;
};

}  // namespace branchfuzz::runtime
