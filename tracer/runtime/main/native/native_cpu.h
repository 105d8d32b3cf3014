#pragma once

#include "tracer/runtime/main/native/code_teller.h"
#include "tracer/runtime/main/native/native_signals.h"
#include "tracer/runtime/main/served_cpu.h"
#include "tracer/runtime/main/vdso.h"

namespace branchfuzz::runtime {

/// Runs the guest's own code on the processor, so that hardware can trace it.
///
/// Syscall User Dispatch turns the guest's system calls into signals, and so brings them to the
/// kernel. Its calls of the vDSO fault (vdso.h). abi/door.h tells how the trace is kept apart from
/// the runtime's.
///
/// No branch is counted, so the guest's clock moves only with its calls and waits, and a turn ends
/// only in a call. The exception is a thread that makes no call for two ticks of CPU time while
/// another thread or a timer waits. It is preempted, at a place that does not repeat.
class NativeCpu final : public ServedCpu {
public:
    NativeCpu(abi::Channel& channel, AddressSpace& space, Elf64_auxv_t* auxiliary);

    void run_to_kernel(Kernel& kernel, Thread& thread) override;
    [[nodiscard]] SignalHandler signal_handler() const override;
    void forget_code(Range /*range*/) override {}
    void note_reprotected(Range range) override { code_.note(range); }
    void note_mapped_code(Range range) override { code_.note(range); }
    void note_moved(Address from, Range to) override {
        if (code_.knows(from)) code_.note(to);
    }
    void set_gs(Kernel& /*kernel*/, Thread& thread, Address base) override {
        thread.guest_gs = base;
    }
    void leave_program() override {}
    void count_loops() override {}
    void count_decisions() override {}
    void trace_interrupt(Thread& /*thread*/) override {}
    void trace_signal(Thread& thread, int signal) override;
    [[nodiscard]] Address culprit_of(const Thread& thread) const override { return thread.pc; }

    void begin_program(const Program& program) override {
        code_.begin_program(program.is_launcher);
    }
    void forget_program() override { stop_.reset(); }
    void stop_once_at(Address pc) override;
    void prepare_to_fork(Kernel& kernel, Thread& thread) override;
    void begin_trace() override;
    void enter_fork() override { is_in_fork_ = true; }
    [[nodiscard]] bool is_in_fork() const override { return is_in_fork_; }

private:
    /// Code that faults for now, and its own protection.
    struct Stop {
        Range code;
        int protection;
    };

    void prepare_to_enter(Kernel& kernel, Thread& thread);
    NativeExit enter(Kernel& kernel, Thread& thread);
    [[nodiscard]] bool is_at_own_trap(const Thread& thread) const;
    void reach_stop(Kernel& kernel);
    void remove_stop();

    abi::Channel& channel_;
    AddressSpace& space_;
    Vdso vdso_;
    CodeTeller code_{channel_, space_};
    std::optional<Stop> stop_;
    std::uint32_t code_changes_of_start_up_ = 0;
    bool is_in_fork_ = false;
};

}  // namespace branchfuzz::runtime
