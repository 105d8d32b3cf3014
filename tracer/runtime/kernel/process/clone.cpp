#include "tracer/runtime/kernel/process/clone.h"

#include <linux/sched.h>

#include "tracer/runtime/kernel/descriptors/descriptor_calls.h"
#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/memory/memory_calls.h"
#include "tracer/runtime/kernel/process/head_start.h"
#include "tracer/serve/children.h"

namespace branchfuzz::runtime::process {
namespace {

constexpr std::uint64_t kVfork = CLONE_VM | CLONE_VFORK | SIGCHLD;

struct CloneRequest {
    [[nodiscard]] bool has(std::uint64_t flag) const { return (flags & flag) != 0; }
    /// The kernel sets FS and writes the ids itself.
    [[nodiscard]] std::uint64_t host_flags() const {
        return flags & ~std::uint64_t{CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_SETTID |
                                      CLONE_CHILD_CLEARTID};
    }

    std::uint64_t flags;
    Address stack = 0;
    Address parent_tid = 0;
    Address child_tid = 0;
    Address tls = 0;
    /// The id to ask Linux for, and a new process's record.
    std::optional<pid_t> id{};
    ProcessRecord* record = nullptr;
};

CloneRequest request_of(const Call& call) {
    if (call.number == SYS_fork) return {SIGCHLD};
    if (call.number == SYS_vfork) return {kVfork};
    return {static_cast<std::uint32_t>(call.args[0]), call.args[1], call.args[2], call.args[3],
            call.args[4]};
}

bool takes_turns(const Call& call, const CloneRequest& request) {
    return request.has(CLONE_THREAD) &&
           call.kernel.channel().settings.threading == abi::Threading::turns;
}

void apply(const CloneRequest& request, Thread& child) {
    if (request.stack != 0) child[Reg::rsp] = request.stack;
    if (request.has(CLONE_SETTLS)) child.guest_fs = request.tls;
    child.tid_address = request.has(CLONE_CHILD_CLEARTID) ? request.child_tid : 0;
    child.robust_list = 0;
    child.cpu_time = 0;
}

void give_id(const CloneRequest& request, Thread& child, pid_t id) {
    child.tid = id;
    if (request.has(CLONE_CHILD_SETTID)) write_guest(request.child_tid, id);
}

/// A thread that is about to return 0 from the parent's call; null if there is no memory.
Thread* copy_thread(Call& call, const CloneRequest& request) {
    Thread* const child = call.kernel.space().claim_thread();
    if (child == nullptr) return nullptr;
    const Thread& parent = call.thread;
    child->registers = parent.registers;
    child->pc = parent.pc;
    child->flags = parent.flags;
    child->vectors = parent.vectors;
    child->guest_fs = parent.guest_fs;
    child->guest_gs = parent.guest_gs;
    child->host = parent.host;
    child->name = parent.name;
    child->filter = parent.filter;
    child->niceness = parent.niceness;
    child->signals.blocked = parent.signals.blocked;
    if (request.has(CLONE_VFORK)) child->signals.alternate_stack = parent.signals.alternate_stack;
    (*child)[Reg::rax] = 0;
    apply(request, *child);
    return child;
}

/// Turns a copy of the parent's state into that of a new process, whose one thread this is.
void become_process(Kernel& kernel, Thread& thread) {
    kernel.scheduler().keep_only(thread);
    kernel.signals().drop_pending();
    kernel.timers().drop_inherited();
    kernel.facts().parent = 0;
    kernel.facts().cpu_time = 0;
    kernel.facts().is_reaper = false;
    kernel.facts().announced_children = 0;
    kernel.facts().death_signal = 0;
}

/// Where a new task of Linux starts: a stack and a function, or none for a fork.
struct TaskStart {
    AddressSpace::TaskSlot* slot = nullptr;
    void (*function)(Context*) = nullptr;
    Thread* thread = nullptr;
};

long clone_task(std::uint64_t flags, std::optional<pid_t> id, const TaskStart& start, int& pidfd) {
    void* const stack = start.slot != nullptr ? start.slot->task.stack_top() : nullptr;
    if (id) {
        clone_args args{};
        args.flags = flags & ~std::uint64_t{CSIGNAL};
        args.exit_signal = flags & CSIGNAL;
        args.pidfd = abi::to_word(&pidfd);
        args.stack_size = stack != nullptr ? abi::kPageSize : 0;
        args.stack = abi::to_word(stack) - args.stack_size;
        args.set_tid = abi::to_word(&*id);
        args.set_tid_size = 1;
        const long result = stack != nullptr ? clone3_and_call(&args, sizeof args, 0, 0,
                                                               start.function, start.thread)
                                             : sys(SYS_clone3, &args, sizeof args);
        if (result >= 0) return result;
    }
    return stack != nullptr
               ? clone_and_call(flags, stack, abi::to_word(&pidfd), 0, start.function, start.thread)
               : sys(SYS_clone, flags, 0, &pidfd, 0);
}

long start_task(Kernel& kernel, std::uint64_t flags, std::optional<pid_t> id,
                const TaskStart& start, int& pidfd) {
    serve::File separation = serve::separate_trace(kernel.channel());
    const bool shares_descriptors = (flags & CLONE_FILES) != 0;
    if (start.slot != nullptr && !shares_descriptors) start.slot->inherited = separation.fd();
    const long result = clone_task(flags, id, start, pidfd);
    if (result < 0 && start.slot != nullptr) start.slot->inherited = -1;
    if (result == 0 && shares_descriptors) separation.release();
    return result;
}

long fork_and_hold(Kernel& kernel, const CloneRequest& request, std::uint64_t flags, int& pidfd) {
    const bool holds = kernel.is_repeatable() && request.record != nullptr;
    if (holds) {
        request.record->is_held = 1;
        // For the child too.
        kernel.facts().holds_others = true;
    }
    const long result = start_task(kernel, flags, request.id, {}, pidfd);
    if (holds && result == 0)
        ProcessTable::await_start(*request.record, kernel.channel().control.run);
    return result;
}

void run_task(Context* context) {
    auto& thread = static_cast<Thread&>(*context);
    HostTask& host = *thread.host;
    AddressSpace::TaskSlot& slot = AddressSpace::slot_of(host);
    Kernel& kernel = *slot.kernel;
    kernel.space().lock();
    host.attach(thread);
    if (slot.inherited >= 0) sys(SYS_close, std::exchange(slot.inherited, -1));
    HeadStart* const head_start = std::exchange(slot.head_start, nullptr);
    if (head_start != nullptr) head_start->catch_up();
    set_host_mask(0);
    // A new process's id is not known until it runs.
    if (thread.tid == 0) {
        kernel.facts().id = thread.tid = host.tid();
        if (slot.record != nullptr) slot.record->id = thread.tid;
        if (slot.id_address != 0) write_guest(slot.id_address, thread.tid);
    }
    if (head_start != nullptr && !kernel.borrows_memory()) head_start->execute();
    kernel.cpu().run(kernel, host);
}

long start_real_thread(Call& call, const CloneRequest& request, const TaskStart& start,
                       int& pidfd) {
    Kernel& kernel = call.kernel;
    start.slot->kernel = &kernel;
    start.slot->head_start = nullptr;
    kernel.space().share();
    const long result = start_task(kernel, request.host_flags(), request.id, start, pidfd);
    if (result < 0) return result;
    give_id(request, *start.thread, static_cast<pid_t>(result));
    kernel.scheduler().add(kernel, *start.thread);
    return result;
}

/// Makes the child of a vfork, after its head start, in a copy of the memory.
long fork_borrower(Call& call, const CloneRequest& request, const TaskStart& start) {
    int pidfd = -1;
    if (const long result = fork_and_hold(call.kernel, request, SIGCHLD, pidfd); result != 0)
        return result;
    Kernel& kernel = *start.slot->kernel;
    kernel.own_memory();
    kernel.facts().holds_others = true;
    kernel.space().keep_only(start.slot->task);
    call.kernel.supervisor().enter_child();
    call_on_stack(start.slot->task.stack_top(), run_task, start.thread);
}

long start_borrower(Call& call, const CloneRequest& request, const TaskStart& start, int& pidfd) {
    AddressSpace& space = call.kernel.space();
    void*& storage = start.slot->kernel_storage;
    if (storage == nullptr) storage = space.arena().allocate(sizeof(Kernel), alignof(Kernel));
    if (storage == nullptr) return -ENOMEM;
    Kernel& kernel = *new (storage) Kernel(call.kernel.surroundings(), true);
    start.slot->kernel = &kernel;
    start.slot->record = request.record;
    start.slot->id_address = request.has(CLONE_CHILD_SETTID) ? request.child_tid : 0;
    kernel.process() = call.kernel.process();
    become_process(kernel, *start.thread);

    HeadStart head_start(call, kernel, *start.thread);
    start.slot->head_start = nullptr;
    if (request.flags == kVfork && request.id && HeadStart::is_worth_it(call)) {
        kernel.facts().id = start.thread->tid = *request.id;
        const bool executes = head_start.run();
        start.thread->tid = 0;
        start.slot->head_start = &head_start;
        if (executes) return fork_borrower(call, request, start);
    }
    if (!request.has(CLONE_VFORK)) space.share();
    // The child has taken that over, as the parent waits for it.
    call.kernel.facts().holds_others = false;
    space.unlock();
    const long result = start_task(call.kernel, request.host_flags(), request.id, start, pidfd);
    space.lock();
    return result;
}

long clone_sharing_memory(Call& call, const CloneRequest& request, int& pidfd) {
    AddressSpace& space = call.kernel.space();
    const TaskStart start{space.claim_task(), run_task, copy_thread(call, request)};
    long result = -EAGAIN;
    if (start.slot != nullptr && start.thread != nullptr) {
        start.thread->host = &start.slot->task;
        result = request.has(CLONE_THREAD) ? start_real_thread(call, request, start, pidfd)
                                           : start_borrower(call, request, start, pidfd);
    }
    if (result < 0 || request.has(CLONE_VFORK)) {
        if (start.slot != nullptr) start.slot->is_free = true;
        if (start.thread != nullptr) space.release(*start.thread);
    }
    return result;
}

long clone_copying_memory(Call& call, const CloneRequest& request, int& pidfd) {
    Kernel& kernel = call.kernel;
    // CLONE_VFORK is dropped, since the parent would wait with the lock held.
    const long result =
        fork_and_hold(kernel, request, request.host_flags() & ~std::uint64_t{CLONE_VFORK}, pidfd);
    if (result != 0) return result;

    Thread& thread = call.thread;
    thread.host->attach(thread);
    kernel.own_memory();
    become_process(kernel, thread);
    kernel.space().keep_only(*thread.host);
    kernel.space().keep_only(kernel.scheduler().threads());
    kernel.facts().id = thread.host->tid();
    // A fault in the next steps must reach the runtime.
    set_host_mask(~kCpuSignals);
    kernel.supervisor().enter_child();
    memory::follow_fork_advice(kernel);
    apply(request, thread);
    give_id(request, thread, kernel.facts().id);
    return 0;
}

long start_turns(Call& call, const CloneRequest& request) {
    Thread* const child = copy_thread(call, request);
    if (child == nullptr) return -EAGAIN;
    give_id(request, *child, call.kernel.run().processes.next_thread_id());
    call.kernel.scheduler().add(call.kernel, *child);
    return child->tid;
}

long start_in_linux(Call& call, CloneRequest request) {
    if (!request.has(CLONE_THREAD | CLONE_NEWPID))
        request.id = call.kernel.run().processes.next_process_id();
    if (!request.has(CLONE_THREAD)) request.record = call.kernel.run().processes.add_child();
    // The child must take no signal before it has a context of its own.
    set_host_mask(~std::uint64_t{0});
    int pidfd = -1;
    const long result = request.has(CLONE_VM) ? clone_sharing_memory(call, request, pidfd)
                                              : clone_copying_memory(call, request, pidfd);
    if (request.record != nullptr)
        request.record->id =
            result == 0 ? call.thread.tid : static_cast<pid_t>(std::max(result, 0L));
    set_host_mask(call.thread.host->has_mail() ? ~kCpuSignals : 0);
    if (result > 0 && request.has(CLONE_PIDFD))
        write_guest(request.parent_tid, static_cast<int>(descriptors::note_new(
                                            call.kernel, pidfd, Descriptor::Kind::other)));
    return result;
}

}  // namespace

long clone(Call& call) {
    const CloneRequest request = request_of(call);
    if ((request.has(CLONE_THREAD) && !request.has(CLONE_SIGHAND)) ||
        (request.has(CLONE_SIGHAND) && !request.has(CLONE_VM)))
        return -EINVAL;
    const long result =
        takes_turns(call, request) ? start_turns(call, request) : start_in_linux(call, request);
    if (result > 0 && request.has(CLONE_PARENT_SETTID))
        write_guest(request.parent_tid, static_cast<pid_t>(result));
    return result;
}

Undo undo_clone(const Call& call) {
    const CloneRequest request = request_of(call);
    if (takes_turns(call, request)) return Undo::nothing;
    const bool runs_alongside = request.has(CLONE_VM) && !request.has(CLONE_VFORK);
    return runs_alongside || request.has(CLONE_FILES | CLONE_FS | CLONE_SIGHAND | CLONE_PARENT)
               ? Undo::impossible
               : Undo::children;
}

}  // namespace branchfuzz::runtime::process
