#include "tracer/runtime/kernel/process/exec.h"

#include <sys/shm.h>

#include "tracer/runtime/kernel/descriptors/file_calls.h"
#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/process/exec_in_place.h"
#include "tracer/runtime/kernel/process/executable.h"
#include "tracer/runtime/kernel/signals/delivery.h"
#include "tracer/runtime/kernel/time/timer_calls.h"
#include "tracer/serve/exec_runtime.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime::process {
namespace {

constexpr int kIntervalTimers = 3;

/// The path that execveat names, in a form that outlasts the descriptor.
void resolve_at(int folder, abi::Path& path) {
    if (folder == AT_FDCWD || path.view().starts_with('/')) return;
    const auto link = link_to(folder);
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

/// What the new program finds in AT_EXECFN.
abi::Path name_in(const Call& call) {
    const bool has_folder = call.number == SYS_execveat;
    abi::Path given;
    files::read_guest_path(call.thread[has_folder ? Reg::rsi : Reg::rdi], given);
    if (!has_folder || call.fd() == AT_FDCWD || given.view().starts_with('/')) return given;
    abi::Path name;
    name.assign("/dev/fd/");
    name.append(serve::Digits(call.fd()).view());
    if (!given.empty()) name.append("/");
    name.append(given.view());
    return name;
}

bool is_readable_list(Address list) {
    for (Address text = list; text != 0; list += sizeof list) {
        if (!read_guest(list, text)) return false;
        if (char first = 0; text != 0 && !read_guest(text, first)) return false;
    }
    return true;
}

/// What Linux has against executing the file, such as that it is open for writing; else 0. It opens
/// the file before it reads the arguments, so with unreadable ones it gets no further. Kernels
/// before 6.8 read them first, and so have nothing to say.
long ask_linux(const Call& call) {
    constexpr Address kUnreadable = 1;
    const std::size_t path = files::path_index(call);
    const long result = sys(SYS_execveat, call.folder_of(path), call.args[path], kUnreadable,
                            kUnreadable, call.number == SYS_execveat ? call.args[4] : 0);
    return result == -EFAULT ? 0 : result;
}

ProcessRecord* own_record(Kernel& kernel) {
    return kernel.run().processes.find(static_cast<pid_t>(sys(SYS_getpid)));
}

void leave_inheritance(Kernel& kernel, const Thread& thread) {
    ProcessRecord* const record = own_record(kernel);
    if (record == nullptr) return;
    ProcessRecord::Inheritance& kept = record->inheritance;
    kept.filter = thread.filter;
    kept.far_end = kernel.descriptors().far_end() + 1;
    kept.holds_others = std::exchange(kernel.facts().holds_others, false);
    kept.cpu_time = kernel.facts().cpu_time;
    for (int which = 0; which < kIntervalTimers; ++which) {
        const Timer* const timer = kernel.timers().find(Timer::Kind::interval, which);
        kept.times_left[which] = timer != nullptr ? Timers::time_left(kernel, *timer) : 0;
        kept.intervals[which] = timer != nullptr ? timer->interval : 0;
    }
}

long execute_runtime(Call& call, Address arguments, char** environment) {
    Kernel& kernel = call.kernel;
    if (!kernel.borrows_memory()) kernel.cpu().leave_program();
    kernel.signals().leave_to_linux(call.thread);
    const long result =
        block_in_linux(kernel, {SYS_execve,
                                {abi::to_word(kernel.channel().settings.runtime_path.c_str()),
                                 arguments, abi::to_word(environment)}});
    for (int signal = 1; signal <= kLastSignal; ++signal) kernel.signals().install(kernel, signal);
    set_host_mask(0);
    return result;
}

}  // namespace

ExecCheck check_exec(const Call& call, abi::Path& path) {
    const std::size_t first = files::path_index(call);
    if (const long result = ask_linux(call); result != 0) return {result};
    resolve_at(call.folder_of(first), path);
    const Executable executable(call.kernel.channel(), path.c_str());
    if (executable.error() != 0) return {executable.error()};
    if (!is_readable_list(call.args[first + 2])) return {-EFAULT};
    return {0, can_execute_in_place(call)};
}

long execve(Call& call) {
    abi::Path path{};
    if (const long result = files::read_guest_path(call.args[files::path_index(call)], path);
        result != 0)
        return result;
    const ExecCheck check = check_exec(call, path);
    return check.error != 0 ? check.error : execute(call, path, check);
}

long execute(Call& call, const abi::Path& path, ExecCheck check) {
    Kernel& kernel = call.kernel;
    const std::size_t first = files::path_index(call);
    const Surroundings& around = kernel.surroundings();
    if (shmid_ds segment{}; sys(SYS_shmctl, around.channel_id, IPC_STAT, &segment) != 0) {
        serve::refuse(around.channel,
                      {around.program.view(),
                       " changes its user and then executes a program, which cannot "
                       "be traced.\nRun branchfuzz as that user."});
    }
    // The storage stays with the task's slot: after a vfork child's execve, nobody could free it.
    void*& storage = AddressSpace::slot_of(*call.thread.host).exec_storage;
    if (storage == nullptr)
        storage = kernel.space().arena().allocate(sizeof(serve::RuntimeEnvironment));
    if (storage == nullptr) return -ENOMEM;
    const abi::Role role =
        kernel.supervisor().hands_over(kernel) ? abi::Role::successor : abi::Role::descendant;
    char** const environment = static_cast<serve::RuntimeEnvironment*>(storage)->build(
        around.channel_id, role, path.c_str(), name_in(call).c_str(),
        reinterpret_cast<char**>(call.args[first + 2]));
    if (environment == nullptr) return -E2BIG;

    // A handler that hands over to a crash reporter has not recovered.
    report_handled_crash(kernel);
    leave_inheritance(kernel, call.thread);
    if (check.can_be_in_place && !kernel.borrows_memory()) execute_in_place(call, environment);
    return execute_runtime(call, call.args[first + 1], environment);
}

Undo undo_execve(const Call& call) {
    return ask_linux(call) != 0 ? Undo::nothing : Undo::inherited;
}

void take_inheritance(Kernel& kernel, Thread& thread) {
    const ProcessRecord* const record = own_record(kernel);
    if (record == nullptr) return;
    const ProcessRecord::Inheritance& kept = record->inheritance;
    thread.filter = kept.filter;
    kernel.descriptors().set_far_end(kept.far_end - 1);
    kernel.facts().holds_others = kept.holds_others;
    thread.cpu_time = kernel.facts().cpu_time = kept.cpu_time;
    for (int which = 0; which < kIntervalTimers; ++which) {
        if (kept.times_left[which] == 0) continue;
        time::set_relative(kernel, *time::interval_timer(kernel, which), kept.times_left[which],
                           kept.intervals[which]);
    }
}

}  // namespace branchfuzz::runtime::process
