#pragma once

#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime::process {

/// Runs a child of vfork before Linux has made it, on its parent's host task.
///
/// A child that borrows memory cannot execute a program in place (exec_in_place.h). But most only
/// set up their signals and descriptors before they execute one. Up to there they need no process,
/// and a fork that is made then is as good as the vfork: the parent has seen all of their writes.
class HeadStart {
public:
    /// For a call that has asked for a plain vfork.
    static bool is_worth_it(const Call& parent);

    /// The child's thread must have the id that its process will get.
    HeadStart(Call& parent, Kernel& kernel, Thread& thread)
        : parent_(parent), kernel_(kernel), thread_(thread) {}

    /// Runs the child until it needs a process. Returns whether it is about to execute a program in
    /// place. Linux's signals must be blocked.
    bool run();
    /// In that process: does what was put off.
    void catch_up();
    /// After that, in a process with memory of its own: executes the program, if `run` said so.
    void execute();

private:
    struct PutOff {
        long number;
        int fd;
        int target;
    };

    bool run_on_parents_task();
    [[nodiscard]] bool is_open(int fd) const;
    /// Returns the result that the call will have; nothing if it cannot wait.
    std::optional<long> put_off(const Call& call);

    Call& parent_;
    Kernel& kernel_;
    Thread& thread_;
    Table<PutOff, 16> put_off_;
    abi::Path program_;
};

}  // namespace branchfuzz::runtime::process
