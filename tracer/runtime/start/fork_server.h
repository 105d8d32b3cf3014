#pragma once

#include <optional>

#include "tracer/runtime/snapshot/snapshot.h"
#include "tracer/runtime/start/main_thread_id.h"
#include "tracer/serve/open_files.h"
#include "tracer/serve/server.h"

namespace branchfuzz::runtime {

/// Turns the guest into a server that forks, and lets a fork make run after run.
///
/// Without abi::Reuse, runs start at the entry point. With it the guest first goes on, up to a
/// system call that runs cannot share: usually its first touch of the input. A fork made there
/// serves the engine itself, and is restored from a snapshot after each run, or in persistent mode
/// just goes on. A run that does what cannot be undone ends its process as any forked run does, and
/// so does a crash or a timeout; the server then finishes that run and forks again.
class ForkServer {
public:
    explicit ForkServer(Runtime& runtime) : runtime_(runtime), channel_(runtime.channel) {}

    /// The guest is at its entry point. This may return only in a fork.
    void reach_entry(Thread& thread);
    /// It has not forked yet.
    [[nodiscard]] bool is_starting() const { return phase_ == Phase::starting; }

    /// Makes the system call in the thread's registers, through `perform` unless it is one to stand
    /// in for. The registers may be another run's afterwards.
    using Perform = long (*)(Runtime&, Thread&, const Syscall&);
    long make_call(Thread& thread, Perform perform);

private:
    enum class Phase : std::uint8_t {
        starting,
        /// In a fork: for one run, to be restored, or persistent.
        single,
        restoring,
        persistent,
    };

    void serve(Thread& thread);
    void start_reuse(Thread& thread);
    void begin_run(serve::Server::Preparation preparation);
    void end_run(int status);
    void restart_from_snapshot(Thread& thread, int status);
    void call_harness_again(Thread& thread);
    void spoil(long cause);
    void count_spoiled(long cause);
    long give_input(const Syscall& call);

    Runtime& runtime_;
    abi::Channel& channel_;
    Phase phase_ = Phase::starting;
    std::optional<serve::Server> server_;
    std::optional<serve::OpenFiles> open_files_;
    Snapshot snapshot_;
    MainThreadId main_thread_;
    std::int64_t clock_at_start_ = 0;
    std::int64_t readings_at_start_ = 0;
    std::uint64_t entropy_at_start_ = 0;

    // Of a reused process.
    pid_t pid_ = 0;
    std::int64_t run_start_ = 0;
    std::uint32_t code_at_start_ = 0;
    std::uint32_t runs_ = 0;
    std::uint64_t input_bytes_ = 0;
};

}  // namespace branchfuzz::runtime
