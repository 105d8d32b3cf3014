#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <optional>
#include <span>

#include "tracer/abi/channel.h"

namespace branchfuzz::runtime {

/// A process of the run, and what it keeps through an execve.
struct ProcessRecord {
    /// Linux's id; 0 if the record is free, and -1 while the process is being made.
    std::atomic<pid_t> id;
    pid_t parent;
    /// The milestone at which the first process started it, or its ancestor.
    std::uint32_t milestone;
    /// It does nothing until a child ends.
    std::atomic<bool> awaits_child;
    /// 1 while it is a fork that has yet to start.
    abi::Futex is_held;

    struct Inheritance {
        /// Its position in `Survey::programs`.
        std::uint32_t program;
        std::uint32_t filter;
        bool holds_others;
        /// As `Descriptors::far_end`, and one more.
        int far_end;
        std::int64_t cpu_time;
        /// Of the three timers of setitimer.
        std::array<std::int64_t, 3> times_left;
        std::array<std::int64_t, 3> intervals;
    } inheritance;
};

/// The processes of a run and their ids, shared by all of them.
///
/// The first process is a fork in each run, but keeps for the guest the id that it had at its
/// start. Later processes and threads get their ids from one counter, so those repeat too.
///
/// A *milestone* is a call of the first process that may make a descriptor or a child. They are
/// counted while it starts up, so that a snapshot can be moved to before what it cannot hold.
class ProcessTable {
public:
    static constexpr std::size_t kMost = 4096;

    struct Mark {
        pid_t next_id;
        std::uint32_t milestone;
    };

    /// In the first process of a target that is started anew.
    void start(const abi::Channel& channel);
    [[nodiscard]] Mark mark() const { return {next_id_, milestone_}; }
    /// Also forgets all processes but the first.
    void rewind(const Mark& mark);
    /// The calling process is the first from now on, and the guest knows it as `known_id`.
    void make_first(pid_t known_id);

    /// The same for a child of launchers, which keeps its id. They do nothing more.
    void take_over();
    /// For a process that has had a signal. It returns unless the process is such a launcher.
    void stay_if_frozen(pid_t own) const;
    [[nodiscard]] pid_t to_host(pid_t id) const {
        return id == known_id_ ? records_[0].id.load() : id;
    }
    [[nodiscard]] pid_t to_guest(pid_t id) const { return id == records_[0].id ? known_id_ : id; }
    [[nodiscard]] pid_t first_id() const { return records_[0].id; }

    pid_t next_thread_id() { return next_id_++; }
    /// The id to ask Linux for; nothing where it cannot be chosen.
    std::optional<pid_t> next_process_id();

    /// By Linux's id; null if it is not of this run.
    ProcessRecord* find(pid_t id);
    /// For a child of the calling process, whose id the caller fills in. Null if there is no room.
    ProcessRecord* add_child();

    /// Forks start one at a time, each when the last process to go on has blocked or ended, and
    /// after 20 ms at the latest, translating apart. Else Linux would choose the order, and a
    /// pipeline would not repeat. The oldest of the caller's own children is next, else the oldest
    /// of all.
    void start_next_child();
    static void await_start(ProcessRecord& own, const abi::RunReport& run);

    /// The first process's is first. Some may be free.
    std::span<ProcessRecord> records() {
        return std::span(records_).first(std::min<std::size_t>(count_, records_.size()));
    }
    /// Whether the run has started any process.
    [[nodiscard]] bool has_others() const { return count_ > 1; }
    /// Whether another process is there that may act while this one waits.
    bool is_another_active();
    /// Whether that has found a process gone since this was last asked.
    bool has_lost_one() { return has_lost_one_.exchange(false); }
    /// The earliest milestone of a process that is still there and is neither the caller nor one of
    /// its ancestors; nothing if there is none.
    std::optional<std::uint32_t> oldest_relative();

    [[nodiscard]] std::uint32_t milestone() const { return milestone_; }
    std::uint32_t pass_milestone() { return ++milestone_; }

private:
    bool is_there(ProcessRecord& record);
    bool is_ancestor(pid_t id);

    bool chooses_ids_;
    std::array<pid_t, 16> frozen_;
    pid_t known_id_;
    std::atomic<pid_t> next_id_;
    std::uint32_t milestone_;
    std::atomic<bool> has_lost_one_;
    std::atomic<std::uint32_t> count_;
    std::array<ProcessRecord, kMost> records_;
};

}  // namespace branchfuzz::runtime
