#include "tracer/runtime/dispatcher.h"

#include <immintrin.h>
#include <x86intrin.h>

#include <mutex>

#include "tracer/runtime/guest/signal_capture.h"
#include "tracer/runtime/guest/signal_delivery.h"
#include "tracer/runtime/guest/syscalls.h"
#include "tracer/runtime/start/fork_server.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

using Kind = Instruction::Kind;

void read_time(Runtime& runtime, Thread& thread, bool with_core) {
    unsigned core = 0;
    const std::uint64_t ticks = runtime.repeatable ? runtime.clock.read_ticks() : __rdtscp(&core);
    thread[Reg::rax] = static_cast<std::uint32_t>(ticks);
    thread[Reg::rdx] = ticks >> 32;
    if (with_core) thread[Reg::rcx] = core;
}

void read_random(Runtime& runtime, Thread& thread, const Exit& exit) {
    constexpr std::uint64_t kStatusFlags = 0x8d5;
    constexpr std::uint64_t kCarry = 1;
    std::uint64_t value = runtime.entropy.next();
    if (!runtime.repeatable) sys(SYS_getrandom, &value, sizeof value, 0);
    std::uint64_t& reg = thread[exit.reg];
    if (exit.width == Width::word) value = (reg & ~0xffffUL) | (value & 0xffff);
    reg = exit.width == Width::dword ? static_cast<std::uint32_t>(value) : value;
    thread.flags = (thread.flags & ~kStatusFlags) | kCarry;
}

void make_legacy_syscall(Thread& thread) {
    asm volatile("xchg %1, %%rbp; int $0x80; xchg %1, %%rbp"
                 : "+a"(thread[Reg::rax])
                 : "r"(thread[Reg::rbp]), "b"(thread[Reg::rbx]), "c"(thread[Reg::rcx]),
                   "d"(thread[Reg::rdx]), "S"(thread[Reg::rsi]), "D"(thread[Reg::rdi])
                 : "memory");
}

[[noreturn]] void refuse_instruction(Runtime& runtime, Address pc) {
    serve::refuse(
        runtime.channel,
        {runtime.program.view(), " uses the GS segment or a far branch, at 0x",
         serve::Digits(pc, 16).view(),
         ".\nThe software tracers support neither; such a program needs a hardware tracer."});
}

void carry_out(Runtime& runtime, Thread& thread, const Exit& exit) {
    thread.pc = exit.pc + exit.length;
    switch (exit.instruction) {
        case Kind::syscall: handle_syscall(runtime, thread); break;
        case Kind::legacy_syscall: make_legacy_syscall(thread); break;
        case Kind::spin: break;
        case Kind::read_time: read_time(runtime, thread, false); break;
        case Kind::read_time_id: read_time(runtime, thread, true); break;
        case Kind::read_random: read_random(runtime, thread, exit); break;
        case Kind::cut_off:
            thread.pc = exit.pc;
            raise_fetch_fault(thread, exit.pc + exit.length);
            break;
        default: refuse_instruction(runtime, exit.pc);
    }
}

/// Acts on the exit that translated code took, and sets the pc at which the guest goes on.
Arrival take_exit(Runtime& runtime, Thread& thread) {
    if (thread.exit == 0) return {};
    const Exit& exit = runtime.translator.linker().exit(thread.exit);
    switch (exit.kind) {
        case Exit::Kind::no_pad: return {.needs_pad = true, .site = exit.site};
        case Exit::Kind::instruction: carry_out(runtime, thread, exit); return {};
        case Exit::Kind::log_call:
        case Exit::Kind::new_stack:
        case Exit::Kind::x87_stored:
        case Exit::Kind::cpuid:
        case Exit::Kind::hook:
        case Exit::Kind::countdown:
        case Exit::Kind::untranslated:
        case Exit::Kind::changed: thread.pc = exit.pc; break;
    }
    return {.changed = exit.kind == Exit::Kind::changed};
}

/// For the ways into code that pass no landing pad.
void count_arrival(Runtime& runtime, const Thread& thread) {
    const std::scoped_lock held(runtime.lock);
    runtime.translator.count_arrival(thread.pc);
}

/// Finds the code for the thread's pc. Returns false if the guest went elsewhere instead.
bool prepare_to_run(Runtime& runtime, Thread& thread, const Arrival& arrival) {
    const bool emulated = runtime.vdso.emulates(thread.pc);
    Translator::Entry entry;
    {
        const std::scoped_lock held(runtime.lock);
        if (emulated) {
            runtime.translator.leave_coverage(arrival);
        } else {
            entry = runtime.translator.enter(thread.pc, arrival);
        }
    }
    if (entry.covered) runtime.log(thread, LogRecord::Kind::arrive, thread.pc);
    thread.resume_at = entry.code;
    if (entry.code != nullptr) return true;
    if (emulated && call_vdso(runtime, thread)) {
        count_arrival(runtime, thread);
    } else {
        raise_fetch_fault(thread, thread.pc);
    }
    return false;
}

/// Runs up to an exit that needs more than a note.
void run_through_notes(Runtime& runtime, Thread& thread) {
    for (;;) {
        thread.in_crash_handler = thread.handled_crash.is_active() ? 1 : 0;
        run_translated();
        if (thread.exit == 0) return;
        const Exit& exit = runtime.translator.linker().exit(thread.exit);
        // A signal may come before the thread is back in translated code.
        thread.signals.unlogged = exit.unlogged;
        if (const std::scoped_lock held(runtime.lock); runtime.translator.resolve(thread, exit))
            continue;
        if (exit.kind != Exit::Kind::new_stack) return;
        thread.handled_crash.observe(0, thread[Reg::rsp]);
        thread.pc = exit.pc;
        thread.resume_at = exit.resume_at;
    }
}

}  // namespace

void run_guest(Runtime& runtime, Thread& thread) {
    count_arrival(runtime, thread);
    for (Arrival arrival;;) {
        // The edge that brought the thread here must be counted before a handler takes it
        // elsewhere.
        if (thread.signal_waits != 0 && !arrival.needs_pad) {
            const Address interrupted = thread.pc;
            deliver_signals(runtime, thread);
            if (thread.pc != interrupted) count_arrival(runtime, thread);
            arrival = {};
        }
        if (thread.pc == runtime.fork_point && thread.pc != 0)
            runtime.fork_server->reach_entry(thread);
        if (prepare_to_run(runtime, thread, std::exchange(arrival, {}))) {
            run_through_notes(runtime, thread);
            arrival = take_exit(runtime, thread);
        }
    }
}

}  // namespace branchfuzz::runtime
