#include "tracer/runtime/kernel/kernel.h"

#include <fcntl.h>

#include <sys/mman.h>

#include "tracer/runtime/kernel/path_logging.h"
#include "tracer/runtime/kernel/process/exec_in_place.h"
#include "tracer/runtime/kernel/process/proc_paths.h"
#include "tracer/runtime/kernel/signals/delivery.h"

namespace branchfuzz::runtime {
namespace {

using Role = Argument::Role;

/// Of SYSCALL, and of INT 0x80.
constexpr Address kSyscallLength = 2;

/// Makes the arguments mean to Linux what they mean to the guest. `path` is room for a new one.
long adapt_arguments(Call& call, abi::Path& path) {
    for (std::size_t i = 0; i < call.args.size(); ++i) {
        const Argument argument = call.row.arguments[i];
        if (argument.is_descriptor() && call.kernel.descriptors().is_own(call.fd(i))) {
            call.args[i] = abi::to_word(-1);
        } else if (argument.is_path() && call.proc_file == ProcFile::none) {
            if (const long result = resolve_proc_path(call, i, path); result != 0) return result;
        } else if (argument.role == Role::id && call.number_at(i) > 0) {
            // To Linux, all threads that take turns are one.
            Scheduler& scheduler = call.kernel.scheduler();
            const bool is_own =
                !scheduler.has_real_threads() && scheduler.find(call.number_at(i)) != nullptr;
            call.args[i] = is_own ? call.thread.host->tid()
                                  : call.kernel.run().processes.to_host(call.number_at(i));
        }
    }
    return 0;
}

void note_cost(const Call& call, std::int64_t start) {
    auto& costs = call.kernel.channel().survey.calls;
    if (static_cast<std::size_t>(call.number) >= costs.size()) return;
    abi::CallCost& cost = costs[call.number];
    if (cost.name.empty()) cost.name = call.name();
    if (!call.thread.wait.is_retry) ++cost.count;
    cost.nanoseconds += abi::now() - start;
}

}  // namespace

int Call::folder_of(std::size_t index) const {
    return index != 0 && row.arguments[index - 1].role == Role::folder ? fd(index - 1) : AT_FDCWD;
}

abi::Text<32> Call::name() const {
    abi::Text<32> text;
    text.assign(row.name.empty() ? serve::Digits(number).view() : row.name);
    return text;
}

Kernel::Kernel(const Surroundings& surroundings, bool borrows_memory)
    : around_(surroundings),
      is_repeatable_(channel().settings.repeatable),
      shows_idleness_(channel().settings.endpoint),
      surveys_(channel().settings.surveys),
      logs_paths_(channel().settings.logs_paths),
      borrows_memory_(borrows_memory) {}

Call Kernel::call_of(Thread& thread) {
    const long number = static_cast<int>(thread[Reg::rax]);
    return {*this,
            thread,
            row_of(number),
            number,
            {thread[Reg::rdi], thread[Reg::rsi], thread[Reg::rdx], thread[Reg::r10],
             thread[Reg::r8], thread[Reg::r9]}};
}

void Kernel::begin_call(Thread& thread) {
    constexpr std::int64_t kCallTime = 1000;
    thread[Reg::rcx] = thread.pc;
    thread[Reg::r11] = thread.flags;
    thread.wait = {.is_in_call = true};
    scheduler().charge(*this, thread, kCallTime);
}

// The 32-bit calls have numbers and structs of their own, so none is modelled.
void Kernel::make_legacy_call(Thread& thread) {
    if (!has_process_) {
        thread.pc -= kSyscallLength;
        return;
    }
    Call call{*this, thread, row_of(-1), -1, {}};
    if (!run().filters.allows_legacy_call(*this, thread)) return;
    call.known_undo = Undo::impossible;
    if (logs_paths_) log_paths(call);
    process::note_for_exec(call);
    // The server may have been started here.
    while (supervisor().before_call(call) == kNoResult) {
    }
    asm volatile("xchg %[sixth], %%rbp; int $0x80; xchg %[sixth], %%rbp"
                 : "+a"(thread[Reg::rax]), [sixth] "+r"(thread[Reg::rbp])
                 : "b"(thread[Reg::rbx]), "c"(thread[Reg::rcx]), "d"(thread[Reg::rdx]),
                   "S"(thread[Reg::rsi]), "D"(thread[Reg::rdi])
                 : "memory");
}

long Kernel::call_from_vdso(Thread& thread, long number) {
    Call call{*this,
              thread,
              row_of(number),
              number,
              {thread[Reg::rdi], thread[Reg::rsi], thread[Reg::rdx]}};
    return number < 0 ? -ENOSYS : call.row.handler(call);
}

bool Kernel::map_for_guest(Thread& thread, Range range, int protection) {
    constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;
    Call call{*this,
              thread,
              row_of(SYS_mmap),
              SYS_mmap,
              {range.start, range.size(), abi::to_word(protection), kFlags, abi::to_word(-1)}};
    if (abi::failed(supervisor().map_for_guest(call))) return false;
    cpu().note_mapped_for_guest(range, protection);
    return true;
}

Thread& Kernel::next_thread(HostTask& host) {
    scheduler().charge(*this, host.current(), 0);
    for (;;) {
        catch_up(host);
        Thread& thread = host.current();
        if (thread.wait.is_in_call && !thread.wait.is_blocked) {
            attempt(thread);
        } else if (thread.wait.is_in_call || scheduler().is_turn_over(*this, thread)) {
            scheduler().pass_turn(*this, host);
        } else if (signals().has_signal_for(*this, thread)) {
            deliver_signals(*this, thread);
        } else {
            scheduler().grant_time(*this, thread);
            return thread;
        }
    }
}

void Kernel::catch_up(HostTask& host) {
    if (host.has_mail()) {
        run().processes.stay_if_frozen(host.tid());
        host.collect([&](const siginfo_t& info) { take_host_signal(*this, host.current(), info); });
        scheduler().note_event();
    }
    timers().fire_due(*this);
}

void Kernel::attempt(Thread& thread) {
    Call call = call_of(thread);
    const long result = carry_out(call);
    if (result == kBlocked) {
        thread.wait.is_retry = true;
        scheduler().note_blocked(*this, thread);
    } else if (result != kNoResult) {
        cpu().note_result(call, result);
        finish(thread, result);
    }
}

long Kernel::carry_out(Call& call) {
    Thread& thread = call.thread;
    if (!thread.wait.is_retry) {
        if (signals().has_signal_for(*this, thread)) return kNotStarted;
        if (const auto result = run().filters.judge(call)) return *result;
    }
    descriptors().file_end().note_call(call);
    abi::Path path;
    if (const long result = adapt_arguments(call, path); result != 0) return result;
    if (logs_paths_) log_paths(call);
    const std::optional<long> answer = supervisor().before_call(call);
    if (answer != kNoResult && !thread.wait.is_retry) cpu().note_call(call);
    if (answer) return *answer;
    process::note_for_exec(call);
    if (is_repeatable_) run().dates.note_time(clock().now());
    for (const auto args = call.args;; call.args = args) {
        const std::int64_t start = surveys_ ? abi::now() : 0;
        const long result = call.row.handler(call);
        if (result == kNoResult) return result;
        if (surveys_) note_cost(call, start);
        if (!supervisor().after_call(call, result)) return result;
    }
}

void Kernel::finish(Thread& thread, long result) {
    thread.wait = {};
    if (result == kRestartable)
        result = signals().restarts_calls(*this, thread) ? kNotStarted : -EINTR;
    if (result == kNotStarted) {
        thread.pc -= kSyscallLength;
    } else {
        thread[Reg::rax] = result;
    }
    // The handler of the signal that has ended the call starts from the call's own mask.
    if (thread.signals.saved_mask && result != -EINTR) signals().restore_mask(*this, thread);
    scheduler().note_finished_call(thread);
}

}  // namespace branchfuzz::runtime
