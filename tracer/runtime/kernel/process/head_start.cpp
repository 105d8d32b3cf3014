#include "tracer/runtime/kernel/process/head_start.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "tracer/runtime/kernel/descriptors/file_calls.h"
#include "tracer/runtime/kernel/path_logging.h"
#include "tracer/runtime/kernel/process/exec.h"
#include "tracer/runtime/kernel/process/exec_in_place.h"

namespace branchfuzz::runtime::process {
namespace {

/// Whether only the kernel's own state is concerned.
bool needs_no_process(const Call& call) {
    return call.number == SYS_rt_sigaction || call.number == SYS_rt_sigprocmask ||
           call.number == SYS_getpid;
}

/// Whether its path means the same to the parent.
bool is_plain_exec(const Call& call, abi::Path& path) {
    return call.number == SYS_execve && files::read_guest_path(call.args[0], path) == 0 &&
           path.view().find("proc/") == std::string_view::npos &&
           path.view().find("dev/") == std::string_view::npos;
}

}  // namespace

bool HeadStart::is_worth_it(const Call& parent) {
    // To fork a larger process costs more than it saves.
    constexpr long kMostKilobytes = 96 << 10;
    rusage usage{};
    return parent.thread.filter == 0 && !parent.thread.host->has_mail() &&
           !parent.kernel.borrows_memory() && may_execute_in_place(parent.kernel) &&
           sys(SYS_getrusage, RUSAGE_THREAD, &usage) == 0 && usage.ru_maxrss < kMostKilobytes;
}

bool HeadStart::run() {
    HostTask& host = *parent_.thread.host;
    HostTask* const own_host = std::exchange(thread_.host, &host);
    parent_.thread.spare = SpareRegisters::read();
    AddressSpace::slot_of(host).kernel = &kernel_;
    kernel_.set_has_process(false);
    host.switch_to(thread_);
    set_host_mask(~kCpuSignals);

    const bool executes = run_on_parents_task();

    set_host_mask(~std::uint64_t{0});
    host.switch_to(parent_.thread);
    kernel_.set_has_process(true);
    AddressSpace::slot_of(host).kernel = &parent_.kernel;
    thread_.host = own_host;
    return executes;
}

bool HeadStart::run_on_parents_task() {
    for (;;) {
        kernel_.cpu().run_to_kernel(kernel_, kernel_.next_thread(*thread_.host));
        if (!thread_.wait.is_in_call) return false;
        const Call call = kernel_.call_of(thread_);
        if (is_plain_exec(call, program_)) {
            log_read_path(kernel_.channel(), program_.c_str());
            const ExecCheck check = check_exec(call, program_);
            if (check.error == 0) return check.can_be_in_place;
            kernel_.finish(thread_, check.error);
        } else if (const std::optional<long> result = put_off(call)) {
            kernel_.finish(thread_, *result);
        } else if (!needs_no_process(call)) {
            return false;
        }
    }
}

bool HeadStart::is_open(int fd) const {
    const auto closes_it = [&](const PutOff& call) {
        return call.number == SYS_close && call.fd == fd;
    };
    return std::ranges::none_of(put_off_, closes_it) && !kernel_.descriptors().is_own(fd) &&
           sys(SYS_fcntl, fd, F_GETFD) >= 0;
}

std::optional<long> HeadStart::put_off(const Call& call) {
    const bool closes = call.number == SYS_close;
    if ((!closes && call.number != SYS_dup2) || put_off_.is_full() || !is_open(call.fd()) ||
        (!closes && !is_open(call.fd(1))))
        return std::nullopt;
    put_off_.add({call.number, call.fd(), call.fd(1)});
    return closes ? 0 : call.fd(1);
}

void HeadStart::catch_up() {
    kernel_.signals().install_differences(kernel_, parent_.kernel.signals());
    for (const auto [number, fd, target] : put_off_) {
        Call call{
            kernel_, thread_, row_of(number), number, {abi::to_word(fd), abi::to_word(target)}};
        call.row.handler(call);
    }
}

void HeadStart::execute() {
    Call call = kernel_.call_of(thread_);
    kernel_.supervisor().before_call(call);
    kernel_.finish(thread_, process::execute(call, program_, {0, true}));
}

}  // namespace branchfuzz::runtime::process
