#include "tracer/runtime/main/translated_cpu.h"

#include "tracer/runtime/kernel/signals/delivery.h"
#include "tracer/runtime/main/instructions.h"
#include "tracer/runtime/main/shared_area.h"
#include "tracer/runtime/main/signal_handler.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

/// After a breakpoint the pc is past the INT3, and the trace must stop at it.
Address traced_pc(const Thread& thread) {
    return thread.pc - (thread.signals.fault && thread.signals.fault->si_signo == SIGTRAP ? 1 : 0);
}

}  // namespace

TranslatedCpu::TranslatedCpu(CodeCache& cache, AddressSpace& space)
    : cache_(cache),
      space_(space),
      vdso_(cache.channel().settings.repeatable),
      translator_(cache, SharedArea::of(cache.channel()).notes),
      trace_(cache.channel(), SharedArea::of(cache.channel()).stream, translator_.regions()) {}

Cpu::SignalHandler TranslatedCpu::signal_handler() const {
    return handle_host_signal;
}

void TranslatedCpu::set_gs(Kernel& kernel, Thread& /*thread*/, Address /*base*/) {
    serve::refuse(
        kernel.channel(),
        {kernel.surroundings().program.view(),
         " sets the GS segment, which the translator uses itself.\nSuch a program needs a "
         "hardware tracer."});
}

void TranslatedCpu::begin_program(const Program& program) {
    if (program.is_launcher) translator_.cover_nothing();
    if (program.is_helper) translator_.adopt_saved(program.path);
}

void TranslatedCpu::run_to_kernel(Kernel& kernel, Thread& thread) {
    if (std::exchange(thread.has_jumped, false)) translator_.count_arrival(thread.pc);
    for (Arrival arrival;;) {
        if (thread.pc == stop_ && stop_ != 0) {
            stop_ = 0;
            kernel.supervisor().reach_entry(kernel);
        }
        if (!find_code(kernel, thread, arrival)) return;
        const Exit* const exit = run_to_exit(thread);
        if (exit == nullptr) break;
        if (exit->kind == Exit::Kind::no_pad) {
            arrival = {.needs_pad = true, .site = exit->site};
            continue;
        }
        thread.pc = exit->pc;
        if (exit->kind == Exit::Kind::instruction) {
            if (exit->instruction == Instruction::Kind::syscall) trace_.write(thread);
            carry_out(kernel, thread, *exit);
            return;
        }
        if (exit->kind == Exit::Kind::countdown) break;
        arrival = {.changed = exit->kind == Exit::Kind::changed};
    }
    note_stop(thread);
}

/// Sets where the thread's translated code is. Returns false if the guest went elsewhere instead.
bool TranslatedCpu::find_code(Kernel& kernel, Thread& thread, const Arrival& arrival) {
    thread.resume_at = nullptr;
    thread.unlogged = 0;
    if (const std::optional<long> call = vdso_.call_at(thread.pc)) {
        translator_.leave_coverage(arrival);
        if (Vdso::carry_out(kernel, thread, *call)) return false;
    } else if (const Translator::Entry entry = translator_.enter(thread.pc, arrival);
               entry.code != nullptr) {
        if (entry.covered) trace_.log(thread, LogRecord::Kind::arrive, thread.pc);
        thread.resume_at = entry.code;
        return true;
    }
    raise_fetch_fault(thread, thread.pc);
    return false;
}

/// Runs up to an exit that needs more than a note; null if a signal has stopped the thread.
const Exit* TranslatedCpu::run_to_exit(Thread& thread) {
    for (;;) {
        thread.in_crash_handler = thread.handled_crash.is_active() ? 1 : 0;
        space_.unlock();
        run_translated();
        space_.lock();
        if (thread.exit == 0) return nullptr;
        const Exit& exit = translator_.linker().exit(thread.exit);
        // A signal may come before the thread is back in translated code.
        thread.unlogged = exit.unlogged;
        if (translator_.resolve(thread, exit)) continue;
        if (exit.kind != Exit::Kind::new_stack) return &exit;
        thread.handled_crash.observe(0, thread[Reg::rsp]);
        thread.pc = exit.pc;
        thread.resume_at = exit.resume_at;
    }
}

/// The thread will go on in a new block, which knows nothing of the branches that this one has
/// passed.
void TranslatedCpu::note_stop(Thread& thread) {
    if (thread.unlogged != 0)
        trace_.log(thread, LogRecord::Kind::progress, traced_pc(thread),
                   std::exchange(thread.unlogged, 0));
}

void TranslatedCpu::trace_interrupt(Thread& thread) {
    if (thread.wait.is_in_call || thread.has_ended) return;
    trace_.log(thread, LogRecord::Kind::interrupt, traced_pc(thread));
    trace_.write(thread);
}

Address TranslatedCpu::culprit_of(const Thread& thread) const {
    const Origin* origin = cache_.origin_of(cache_.host_address(thread.last_transfer));
    return thread.resume_at == nullptr && origin != nullptr ? origin->pc : thread.pc;
}

void TranslatedCpu::end_start_up_trace(Thread& thread) {
    trace_.write(thread, false);
    // If the loader is covered, its last jump waits to hear where it has led.
    if (thread.log_cursor.undecided.head != 0 && translator_.enter(thread.pc, {}).covered)
        trace_.log(thread, LogRecord::Kind::arrive, thread.pc);
    trace_interrupt(thread);
}

void TranslatedCpu::prepare_to_fork() {
    RangeSet own_memory;
    for (const Range range : space_.own_memory().ranges()) own_memory.add(range);
    translator_.regions().discover_all(own_memory);
}

void TranslatedCpu::learn_from_fork() {
    SharedArea::of(cache_.channel()).notes.apply(translator_, cache_.channel().modules);
}

void TranslatedCpu::enter_fork() {
    translator_.start_noting();
    code_at_fork_ = cache_.offset_here();
}

bool TranslatedCpu::has_outgrown_server() const {
    constexpr std::uint32_t kMostNewCode = 64 << 20;
    return cache_.offset_here() - code_at_fork_ > kMostNewCode;
}

}  // namespace branchfuzz::runtime
