#pragma once

#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime {

/// What the loader and the fork server need of a CPU, beyond what the kernel does.
class ServedCpu : public Cpu {
public:
    [[noreturn]] void run(Kernel& kernel, HostTask& host) final {
        for (;;) run_to_kernel(kernel, kernel.next_thread(host));
    }

    struct Program {
        std::string_view path;
        /// Nothing is covered in its process.
        bool is_launcher;
        /// It is the process's first, and the process serves no runs.
        bool is_helper;
        Address entry;
    };
    /// It has been loaded, and is about to start.
    virtual void begin_program(const Program& program) = 0;
    /// Its memory is gone, and another takes its place.
    virtual void forget_program() = 0;
    /// Calls `Supervisor::reach_entry` when the guest first comes to `pc` from another module, or
    /// a little earlier.
    virtual void stop_once_at(Address pc) = 0;

    // In the server.
    virtual void end_start_up_trace(Thread& /*thread*/) {}
    virtual void prepare_to_fork(Kernel& kernel, Thread& thread) = 0;
    /// After a fork has ended.
    virtual void learn_from_fork() {}

    /// In whichever process has waited for a run's input.
    virtual void begin_trace() = 0;

    // In a fork of the server.
    virtual void enter_fork() = 0;
    [[nodiscard]] virtual bool is_in_fork() const = 0;
    /// Between runs, after one that has had children.
    virtual void learn_from_children() {}
    /// Whether a new fork would serve better than this one.
    [[nodiscard]] virtual bool has_outgrown_server() const { return false; }

protected:
    ~ServedCpu() = default;
};

}  // namespace branchfuzz::runtime
