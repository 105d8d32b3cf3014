#pragma once

#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/main/branch_trace.h"
#include "tracer/runtime/main/vdso.h"
#include "tracer/runtime/translate/translator.h"

namespace branchfuzz::runtime {

/// Runs the guest's threads in translated code, and brings them to the kernel.
///
/// A thread goes there only at places that the guest's own path decides, or for a signal. Whether
/// its code had to be translated first thus has no effect on time or on the order of threads.
class TranslatedCpu final : public Cpu {
public:
    TranslatedCpu(CodeCache& cache, AddressSpace& space, const Vdso& vdso);

    [[noreturn]] void run(Kernel& kernel, HostTask& host) override;
    void run_to_kernel(Kernel& kernel, Thread& thread) override;
    [[nodiscard]] SignalHandler signal_handler() const override;
    void forget_code(Range range) override { translator_.regions().close(range); }
    void note_reprotected(Range range) override { translator_.regions().note_reprotected(range); }
    void leave_program() override { translator_.save(); }
    void count_loops() override { translator_.require(Countdown::loops); }
    void count_decisions() override { translator_.require(Countdown::decisions); }
    void trace_interrupt(Thread& thread) override;
    void trace_signal(Thread& thread, int signal) override { trace_.write(thread, true, signal); }
    [[nodiscard]] Address culprit_of(const Thread& thread) const override;

    Translator& translator() { return translator_; }
    BranchTrace& trace() { return trace_; }
    [[nodiscard]] const CodeCache& cache() const { return cache_; }

    // For the fork server.
    /// Calls `Supervisor::reach_entry` when the guest first comes to `pc` from another module.
    void stop_once_at(Address pc) { stop_ = pc; }
    void end_start_up_trace(Thread& thread);
    void begin_trace() { trace_.begin(); }
    void prepare_to_fork();
    /// In the server: translates what a fork has had to, so that the next one inherits it.
    void learn_from_fork();
    void enter_fork();
    /// In a fork, between its runs: the same for its own children.
    void learn_from_children() { translator_.catch_up(); }
    /// Generated code is translated anew in each run, and only a new fork frees that.
    [[nodiscard]] bool has_outgrown_server() const;

private:
    bool find_code(Kernel& kernel, Thread& thread, const Arrival& arrival);
    const Exit* run_to_exit(Thread& thread);
    void note_stop(Thread& thread);

    CodeCache& cache_;
    AddressSpace& space_;
    const Vdso& vdso_;
    Translator translator_;
    BranchTrace trace_;
    Address stop_ = 0;
    std::uint32_t code_at_fork_ = 0;
};

}  // namespace branchfuzz::runtime
