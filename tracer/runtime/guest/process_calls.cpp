#include "tracer/runtime/guest/process_calls.h"

#include <linux/sched.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include <cerrno>
#include <mutex>

#include "tracer/runtime/dispatcher.h"
#include "tracer/runtime/guest/path_calls.h"
#include "tracer/runtime/guest/signal_capture.h"
#include "tracer/runtime/guest/signal_delivery.h"
#include "tracer/runtime/start/executable.h"
#include "tracer/runtime/start/fork_server.h"
#include "tracer/serve/exec_runtime.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

constexpr std::uint64_t kAllSignals = ~std::uint64_t{0};

struct CloneRequest {
    [[nodiscard]] bool has(std::uint64_t flag) const { return (flags & flag) != 0; }
    /// FS is the runtime's while it runs, so the kernel must not set it.
    [[nodiscard]] std::uint64_t kernel_flags() const {
        return flags & ~std::uint64_t{CLONE_SETTLS};
    }

    std::uint64_t flags;
    Address stack = 0;
    Address parent_tid = 0;
    Address child_tid = 0;
    Address tls = 0;
};

CloneRequest request_of(const Syscall& call) {
    if (call.number == SYS_fork) return {SIGCHLD};
    if (call.number == SYS_vfork) return {CLONE_VM | CLONE_VFORK | SIGCHLD};
    return {call.args[0], call.args[1], call.args[2], call.args[3], call.args[4]};
}

void apply_to_child(const CloneRequest& request, Thread& child) {
    if (request.stack != 0) child[Reg::rsp] = request.stack;
    if (request.has(CLONE_SETTLS)) child.guest_fs = request.tls;
    child.tid_address = request.has(CLONE_CHILD_CLEARTID) ? request.child_tid : 0;
}

void run_child(Context* context) {
    auto& thread = static_cast<Thread&>(*context);
    thread.attach();
    set_guest_mask(thread, thread.signals.blocked);
    run_guest(Runtime::instance(), thread);
}

long clone_sharing_memory(Runtime& runtime, Thread& parent, const CloneRequest& request) {
    Thread* child = nullptr;
    {
        const std::scoped_lock held(runtime.lock);
        child = runtime.claim_thread();
    }
    if (child == nullptr) return -EAGAIN;
    child->registers = parent.registers;
    child->pc = parent.pc;
    child->flags = parent.flags;
    child->vectors = parent.vectors;
    child->guest_fs = parent.guest_fs;
    (*child)[Reg::rax] = 0;
    apply_to_child(request, *child);
    child->borrows_memory = !request.has(CLONE_THREAD) || parent.borrows_memory;
    child->signals.blocked = parent.signals.blocked;
    if (request.has(CLONE_VFORK)) child->signals.alternate_stack = parent.signals.alternate_stack;
    if (request.has(CLONE_SIGHAND)) {
        child->signals.actions = parent.signals.actions;
    } else {
        child->own_actions = *parent.signals.actions;
    }

    const long result = clone_and_call(request.kernel_flags(), child->stack_top(),
                                       request.parent_tid, request.child_tid, run_child, child);
    if (result < 0 || request.has(CLONE_VFORK)) child->released = true;
    return result;
}

long clone_copying_memory(Runtime& runtime, Thread& thread, const CloneRequest& request) {
    // CLONE_VFORK is dropped, since the parent would wait with the lock held.
    const std::scoped_lock held(runtime.lock);
    const long result = sys(SYS_clone, request.kernel_flags() & ~std::uint64_t{CLONE_VFORK}, 0,
                            request.parent_tid, request.child_tid);
    if (result != 0) return result;

    for (Thread* other = runtime.threads; other != nullptr; other = other->next) {
        other->released = other != &thread;
    }
    thread.own_actions = *thread.signals.actions;
    thread.signals.actions = &thread.own_actions;
    thread.signals.taken = 0;
    thread.borrows_memory = false;
    thread.tid = static_cast<pid_t>(sys(SYS_gettid));
    apply_to_child(request, thread);
    if (runtime.fork_point != 0) runtime.fork_server = nullptr;
    runtime.fork_point = 0;
    return 0;
}

/// The path that execveat names, in a form that outlasts the descriptor.
void resolve_at(int folder, abi::Path& path) {
    if (folder == AT_FDCWD || path.view().starts_with('/')) return;
    abi::Path link{};
    link.append("/proc/self/fd/");
    link.append(serve::Digits(folder).view());
    abi::Path resolved{};
    if (!read_link(link.c_str(), resolved) || sys(SYS_access, resolved.c_str(), F_OK) != 0) {
        // A file with no name, such as a memfd, can be reached only while it is open.
        sys(SYS_fcntl, folder, F_SETFD, 0);
        resolved.assign(link.view());
    }
    if (!path.empty()) {
        resolved.append("/");
        resolved.append(path.view());
    }
    path.assign(resolved.view());
}

bool is_readable_list(Address list) {
    for (Address text = list; text != 0; list += sizeof list) {
        if (!read_guest(list, text)) return false;
        if (char first = 0; text != 0 && !read_guest(text, first)) return false;
    }
    return true;
}

serve::RuntimeEnvironment* exec_environment(Thread& thread) {
    // The pages stay with the Thread: after a vfork child's execve, nobody could free them.
    if (thread.exec_pages == nullptr) {
        const long pages =
            sys(SYS_mmap, 0, sizeof(serve::RuntimeEnvironment), PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (!abi::failed(pages)) thread.exec_pages = reinterpret_cast<void*>(pages);
    }
    return static_cast<serve::RuntimeEnvironment*>(thread.exec_pages);
}

void save_translations(Runtime& runtime) {
    const std::scoped_lock held(runtime.lock);
    runtime.translator.save();
}

}  // namespace

long do_clone(Runtime& runtime, Thread& thread, const Syscall& call) {
    const CloneRequest request = request_of(call);
    // The child must take no signal before it has a context of its own.
    if (const long result = set_kernel_mask(kAllSignals); result != 0) return result;
    (request.has(CLONE_THREAD) ? runtime.started_thread : runtime.started_process) = true;
    const long result = request.has(CLONE_VM) ? clone_sharing_memory(runtime, thread, request)
                                              : clone_copying_memory(runtime, thread, request);
    set_guest_mask(thread, thread.signals.blocked);
    return result;
}

long do_execve(Runtime& runtime, Thread& thread, const Syscall& call) {
    const bool at = call.number == SYS_execveat;
    const std::span args = std::span(call.args).subspan(at ? 1 : 0);
    abi::Path path{};
    if (const long result = read_guest_path(args[0], path); result != 0) return result;
    if (at) resolve_at(static_cast<int>(call.args[0]), path);
    if (names_own_program(path.view())) path.assign(runtime.program.view());
    if (const long result = Executable(runtime.channel, path.c_str()).error(); result != 0)
        return result;

    if (!is_readable_list(args[2])) return -EFAULT;
    if (shmid_ds segment{}; sys(SYS_shmctl, runtime.channel_id, IPC_STAT, &segment) != 0) {
        serve::refuse(runtime.channel,
                      {runtime.program.view(),
                       " changes its user and then executes a program, which cannot "
                       "be traced.\nRun branchfuzz as that user."});
    }
    // A handler that hands over to a crash reporter has not recovered.
    report_handled_crash(runtime);

    serve::RuntimeEnvironment* const storage = exec_environment(thread);
    if (storage == nullptr) return -ENOMEM;
    // A program that replaces itself before it is forked is still the one to fork.
    const bool serves = runtime.fork_server != nullptr && runtime.fork_server->is_starting() &&
                        !thread.borrows_memory;
    char** const environment =
        storage->build(runtime.channel_id, serves ? abi::Role::fork_server : abi::Role::descendant,
                       path.c_str(), reinterpret_cast<char**>(args[2]));
    if (environment == nullptr) return -E2BIG;

    save_translations(runtime);
    // The new runtime takes the guest's mask from the kernel.
    if (const long result = set_kernel_mask(thread.signals.blocked); result != 0) return result;
    const Syscall exec{SYS_execve,
                       {abi::to_word(runtime.channel.settings.runtime_path.c_str()), args[1],
                        abi::to_word(environment)}};
    const long result = guest_syscall(&exec);
    set_guest_mask(thread, thread.signals.blocked);
    return result;
}

long do_exit(Runtime& runtime, Thread& thread, const Syscall& call) {
    const auto status = static_cast<int>(call.args[0]);
    if (call.number == SYS_exit_group) {
        report_handled_crash(runtime);
        save_translations(runtime);
        // No other thread may be in the middle of writing packets when the process ends.
        if (!thread.borrows_memory) runtime.lock.lock();
        return sys(SYS_exit_group, status);
    }
    if (const long result = set_kernel_mask(kAllSignals); result != 0) return result;
    report_handled_crash(runtime, thread);
    // The first thread holds the process's signal actions, and a vfork child is its parent's to
    // free.
    if (thread.signals.actions == &thread.own_actions) return sys(SYS_exit, status);
    release_and_exit(&thread.released, status);
}

}  // namespace branchfuzz::runtime
