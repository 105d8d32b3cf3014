#include "tests/hardware/stepped_core.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <fstream>

#include "tracer/base/cores.h"
#include "tracer/base/error.h"
#include "tracer/base/files.h"

namespace branchfuzz::testing {
namespace {

namespace door = abi::door;

/// Stepping makes all code slow, so the runtime's ticks are held back until a thread has taken so
/// many branches.
constexpr std::size_t kBranchesInTick = 20'000;
constexpr int kTickSignal = 64;
constexpr int kStopAtCall = SIGTRAP | 0x80;

bool catches(pid_t tid, int signal) {
    std::ifstream status(fmt::format("/proc/{}/status", tid));
    std::uint64_t caught = 0;
    for (std::string word; status >> word;) {
        if (word == "SigCgt:") status >> std::hex >> caught;
    }
    return (caught >> (signal - 1) & 1) != 0;
}

bool holds_an_event(pid_t tid) {
    std::error_code ignored;
    return std::ranges::any_of(fs::directory_iterator(fmt::format("/proc/{}/fd", tid), ignored),
                               [&](const fs::path& link) {
                                   return fs::read_symlink(link, ignored) ==
                                          "anon_inode:[perf_event]";
                               });
}

}  // namespace

SteppedCore::SteppedCore(TraceUnit& unit, pid_t warden, abi::Channel& channel, bool steps_all)
    : unit_(unit), warden_(warden), channel_(channel), may_skip_(!steps_all) {
    std::promise<int> attached;
    std::future<int> answer = attached.get_future();
    thread_ = std::thread(&SteppedCore::follow, this, std::move(attached));
    if (const int error = answer.get(); error != 0) {
        thread_.join();
        throw Error("the simulated PMU cannot use ptrace: {}.\nAllow it.", errno_text(error));
    }
}

SteppedCore::~SteppedCore() {
    {
        const std::scoped_lock held(mutex_);
        is_ending_ = true;
        // That makes it stop for its tracer.
        if (has_warden_) kill(warden_, SIGCONT);
        for (const auto& [tid, task] : tasks_) kill(tid, SIGKILL);
    }
    thread_.join();
}

void SteppedCore::visit() {
    const std::scoped_lock held(mutex_);
    unit_.enter_kernel();
    unit_.end_run();
}

void SteppedCore::follow(std::promise<int> attached) {
    constexpr long kOptions = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
                              PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
    pin_thread(channel_.launch.core);
    attached.set_value(ptrace(PTRACE_SEIZE, warden_, nullptr, kOptions) == 0 ? 0 : errno);
    for (int status = 0;;) {
        const std::int64_t start = abi::now();
        const pid_t tid = waitpid(-1, &status, __WALL | __WNOTHREAD);
        if (tid < 0 && errno == ECHILD) return;
        const std::scoped_lock held(mutex_);
        const bool was_stepping = moving_ != 0;
        if (tid > 0) handle(tid, status);
        if (moving_ == 0 && !waiting_.empty()) move_next_guest();
        // Not all of it, or an endless loop would be waited for very long.
        if (was_stepping && !is_ending_)
            channel_.control.run.excused += (abi::now() - start) / 10 * 9;
    }
}

void SteppedCore::handle(pid_t tid, int status) {
    const int event = status >> 16;
    if (!WIFSTOPPED(status)) {
        if (tid == warden_) has_warden_ = false;
        if (tid == moving_) moving_ = 0;
        std::erase(waiting_, tid);
        tasks_.erase(tid);
        return;
    }
    if (tid == warden_) {
        // The engine waits for it too, and must not hear of its stops.
        has_warden_ = event != PTRACE_EVENT_STOP;
        ptrace(has_warden_ ? PTRACE_CONT : PTRACE_DETACH, tid, nullptr, nullptr);
        return;
    }
    Task& task = tasks_.try_emplace(tid, tid).first->second;
    if (is_ending_) kill(tid, SIGKILL);
    task.cpu.read_registers();
    siginfo_t stop{};
    if (event != 0) return handle_event(tid, task, event);
    if (WSTOPSIG(status) == kStopAtCall) return watch_for_door(tid, task);
    ptrace(PTRACE_GETSIGINFO, tid, nullptr, &stop);
    task.is_in_guest ? handle_in_guest(tid, task, stop) : handle_in_runtime(tid, task, stop);
}

void SteppedCore::handle_event(pid_t tid, Task& task, int event) {
    if (task.is_in_guest) return handle_in_guest(tid, task, {});
    unsigned long other = 0;
    ptrace(PTRACE_GETEVENTMSG, tid, nullptr, &other);
    const auto other_tid = static_cast<pid_t>(other);
    if (event == PTRACE_EVENT_EXEC) {
        if (has_warden_) ptrace(PTRACE_INTERRUPT, warden_, nullptr, nullptr);
        if (other_tid != tid) tasks_.erase(other_tid);
        task.cpu.open_memory();
        task.awaits_door = true;
    } else if (event != PTRACE_EVENT_STOP && !holds_an_event(tid) &&
               !channel_.control.threads_mixed) {
        if (task.context == 0) task.context = tid;
        tasks_.try_emplace(other_tid, other_tid).first->second.context = task.context;
    }
    ptrace(task.awaits_door ? PTRACE_SYSCALL : PTRACE_CONT, tid, nullptr, nullptr);
}

void SteppedCore::watch_for_door(pid_t tid, Task& task) {
    const user_regs_struct& registers = task.cpu.registers;
    if (registers.orig_rax == SYS_mprotect && registers.rdi == door::kStart) {
        const Bytes breakpoints(door::kFromGuest - door::kStart, 0xcc);
        task.cpu.write_code(door::kStart, breakpoints);
        task.cpu.write_code(door::kToGuest, std::span(breakpoints).first(1));
        task.awaits_door = false;
    }
    ptrace(task.awaits_door ? PTRACE_SYSCALL : PTRACE_CONT, tid, nullptr, nullptr);
}

void SteppedCore::handle_in_runtime(pid_t tid, Task& task, const siginfo_t& stop) {
    user_regs_struct& registers = task.cpu.registers;
    const std::uint64_t at = registers.rip - 1;
    if (stop.si_signo != SIGTRAP || stop.si_code != SI_KERNEL || !door::contains(at)) {
        ptrace(task.awaits_door ? PTRACE_SYSCALL : PTRACE_CONT, tid, nullptr,
               static_cast<long>(stop.si_signo));
        return;
    }
    if (at == door::address_of(door::Word::run)) unit_.begin_run(true);

    constexpr std::uint64_t kRuntimeCode = 0x5555'5555'6000;
    put_on_core(tid, task, kRuntimeCode);
    for (std::size_t left = random_.below(8); left > 0; --left) {
        const bool is_taken = random_.one_in(2);
        unit_.branch(is_taken ? BranchKind::taken : BranchKind::not_taken, kRuntimeCode,
                     kRuntimeCode, 2);
    }
    const auto pop = [&] {
        return task.cpu.word_at(std::exchange(registers.rsp, registers.rsp + 8));
    };
    registers.rip = pop();
    if (at != door::kToGuest) {
        unit_.branch(BranchKind::indirect_call, kRuntimeCode, at, 2);
        unit_.branch(BranchKind::ret, at, kRuntimeCode, 1);
        task.cpu.resume();
        return;
    }
    pop();
    registers.eflags = pop();
    registers.rsp = task.cpu.word_at(registers.rsp);
    unit_.branch(BranchKind::ret, kRuntimeCode, at, 1);
    task.code = CodeKinds(channel_, tid, may_skip_);
    task.is_in_guest = true;
    take(task, {BranchKind::indirect_jump, at, registers.rip, 2});
    waiting_.push_back(tid);
}

void SteppedCore::handle_in_guest(pid_t tid, Task& task, const siginfo_t& stop) {
    moving_ = 0;
    const SteppedTask::Move move = task.cpu.end_move(stop);
    const std::uint64_t pc = task.cpu.registers.rip;
    const int signal = stop.si_signo;
    const bool is_tick = signal == kTickSignal && stop.si_code == SI_TIMER;
    const bool is_raised = abi::is_crash_signal(signal);
    const bool has_skipped = task.resumes_at == TraceUnit::kUnseenCode;
    if (has_skipped && is_tick) task.branches += kBranchesInTick / 2;
    if (has_skipped && !task.code.can_skip(pc)) {
        put_on_core(tid, task, TraceUnit::kUnseenCode);
        unit_.come_to(task.resumes_at = pc, TraceUnit::kUnseenCode);
    }
    if (move.is_done || signal == 0 || (is_tick && task.branches < kBranchesInTick) ||
        (!is_tick && !is_raised && !catches(tid, signal))) {
        if (move.branch) {
            put_on_core(tid, task, move.branch->from);
            take(task, *move.branch);
        }
        // Now and then it loses the core to another.
        random_.one_in(64) ? waiting_.push_back(tid) : waiting_.push_front(tid);
        return;
    }

    std::optional<std::uint64_t> call;
    if (signal == SIGSYS && stop.si_code > 0) call = pc - 2;
    if (signal == SIGTRAP && stop.si_code == SI_KERNEL) call = pc - 1;
    put_on_core(tid, task,
                task.resumes_at == TraceUnit::kUnseenCode ? task.resumes_at : call.value_or(pc));
    unit_.enter_kernel(call);
    unit_.come_to(door::kFromGuest);
    unit_.branch(BranchKind::indirect_jump, door::kFromGuest, 0x5555'5555'7000, 6);
    if (!is_tick) task.branches = 0;
    task.is_in_guest = false;
    task.cpu.resume(signal);
}

void SteppedCore::move_next_guest() {
    moving_ = waiting_.front();
    waiting_.pop_front();
    Task& task = tasks_.at(moving_);
    const CodeKinds& code = task.code;
    const auto& pc = task.cpu.registers.rip;
    // A loop of nothing but branches must still get its signals.
    for (int left = 16; left > 0 && code.is_fixed(pc) && !code.can_skip(pc); --left) {
        const std::optional<SteppedTask::Taken> branch = task.cpu.take_simple_branch();
        if (!branch) break;
        put_on_core(moving_, task, branch->from);
        take(task, *branch);
    }
    if (code.can_skip(pc)) return task.cpu.start_running_to(code.covered());
    for (auto [branch, rounds] = task.cpu.count_down(); rounds != 0; --rounds) {
        put_on_core(moving_, task, branch.from);
        unit_.branch(branch.kind, branch.from, task.resumes_at = branch.to, branch.length);
    }
    task.cpu.start_moving(code.is_fixed(pc));
}

/// The task is about to execute the instruction at `pc`, to which straight code has led.
void SteppedCore::put_on_core(pid_t tid, const Task& task, std::uint64_t pc) {
    const auto id = static_cast<std::uint32_t>(tid);
    if (unit_.task.tid != id) {
        unit_.enter_kernel();
        if (std::exchange(context_on_core_, task.context) != task.context || task.context == 0)
            unit_.leave_core();
        unit_.task = {id, id};
    }
    if (unit_.pc() == TraceUnit::kKernel) unit_.come_to(task.is_in_guest ? task.resumes_at : pc);
    unit_.advance_to(pc);
}

void SteppedCore::take(Task& task, const SteppedTask::Taken& branch) {
    ++task.branches;
    task.resumes_at = task.code.can_skip(branch.to) ? TraceUnit::kUnseenCode : branch.to;
    unit_.branch(branch.kind, branch.from, task.resumes_at, branch.length);
}

}  // namespace branchfuzz::testing
