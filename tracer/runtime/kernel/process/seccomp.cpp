#include "tracer/runtime/kernel/process/seccomp.h"

#include <linux/audit.h>
#include <sys/prctl.h>

#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/process/bpf.h"
#include "tracer/runtime/kernel/process/exit.h"
#include "tracer/runtime/kernel/signals/delivery.h"

namespace branchfuzz::runtime {
namespace {

/// In place of a filter's number.
constexpr std::uint32_t kStrictMode = UINT32_MAX;

bool strict_mode_allows(const seccomp_data& data) {
    return data.arch == AUDIT_ARCH_X86_64 && (data.nr == SYS_read || data.nr == SYS_write ||
                                              data.nr == SYS_exit || data.nr == SYS_rt_sigreturn);
}

/// The lower, the more it forbids.
std::int32_t rank_of(std::uint32_t verdict) {
    return static_cast<std::int32_t>(verdict & SECCOMP_RET_ACTION_FULL);
}

siginfo_t describe(const seccomp_data& data, std::uint32_t verdict) {
    constexpr int kFromSeccomp = 1;
    siginfo_t info{};
    info.si_signo = SIGSYS;
    info.si_code = kFromSeccomp;
    info.si_errno = static_cast<int>(verdict & SECCOMP_RET_DATA);
    info.si_call_addr = reinterpret_cast<void*>(data.instruction_pointer);
    info.si_syscall = data.nr;
    info.si_arch = data.arch;
    return info;
}

}  // namespace

void SeccompFilters::rewind(const Mark& mark) {
    filter_count_.store(mark.filters, std::memory_order_relaxed);
    instruction_count_.store(mark.instructions, std::memory_order_relaxed);
}

std::optional<long> SeccompFilters::judge(Call& call) const {
    if (call.thread.filter == 0) return std::nullopt;
    seccomp_data data{static_cast<int>(call.number), AUDIT_ARCH_X86_64, call.thread.pc, {}};
    std::ranges::copy(call.args, +data.args);
    return judge(call.kernel, call.thread, data);
}

bool SeccompFilters::allows_legacy_call(Kernel& kernel, Thread& thread) const {
    if (thread.filter == 0) return true;
    using enum Reg;
    const seccomp_data data{
        static_cast<int>(thread[rax]),
        AUDIT_ARCH_I386,
        thread.pc,
        {thread[rbx], thread[rcx], thread[rdx], thread[rsi], thread[rdi], thread[rbp]}};
    const std::optional<long> result = judge(kernel, thread, data);
    if (result && result != kNoResult) thread[rax] = *result;
    return !result;
}

std::optional<long> SeccompFilters::judge(Kernel& kernel, Thread& thread,
                                          const seccomp_data& data) const {
    constexpr std::uint32_t kLargestErrno = 511;
    if (thread.filter == kStrictMode) {
        if (!strict_mode_allows(data)) act_by_default(kernel, thread, {.si_signo = SIGKILL});
        return std::nullopt;
    }
    std::uint32_t verdict = SECCOMP_RET_ALLOW;
    for (std::uint32_t number = thread.filter; number != 0;
         number = filters_[number - 1].previous) {
        const Filter& filter = filters_[number - 1];
        const std::uint32_t own =
            run_filter(std::span(instructions_).subspan(filter.first, filter.size), data);
        if (rank_of(own) < rank_of(verdict)) verdict = own;
    }
    switch (verdict & SECCOMP_RET_ACTION_FULL) {
        case SECCOMP_RET_ALLOW:
        case SECCOMP_RET_LOG: return std::nullopt;
        case SECCOMP_RET_ERRNO:
            return -static_cast<long>(std::min(verdict & SECCOMP_RET_DATA, kLargestErrno));
        case SECCOMP_RET_TRACE:
        case SECCOMP_RET_USER_NOTIF: return -ENOSYS;
        case SECCOMP_RET_TRAP: thread.signals.fault = describe(data, verdict); return data.nr;
        case SECCOMP_RET_KILL_THREAD:
            if (kernel.scheduler().threads().size() > 1) return end_thread(kernel, thread, 0);
            [[fallthrough]];
        default:
            kernel.cpu().trace_signal(thread, SIGSYS);
            act_by_default(kernel, thread, describe(data, verdict));
            return kNoResult;
    }
}

long SeccompFilters::install(Call& call, Address program, std::uint64_t flags) {
    constexpr std::uint64_t kKnownFlags = SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_LOG |
                                          SECCOMP_FILTER_FLAG_SPEC_ALLOW |
                                          SECCOMP_FILTER_FLAG_TSYNC_ESRCH;
    if ((flags & ~kKnownFlags) != 0) return -EINVAL;
    sock_fprog given{};
    if (!read_guest(program, given)) return -EFAULT;
    if (given.len == 0 || given.len > BPF_MAXINSNS || given.filter == nullptr) return -EINVAL;
    if (sys(SYS_prctl, PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1) return -EACCES;
    std::array<sock_filter, BPF_MAXINSNS> storage;
    const std::span<sock_filter> code(storage.data(), given.len);
    if (!read_guest(abi::to_word(given.filter), code.data(), code.size_bytes())) return -EFAULT;
    if (!is_valid_filter(code) || call.thread.filter == kStrictMode) return -EINVAL;

    const std::uint32_t first = instruction_count_.fetch_add(given.len);
    const std::uint32_t index = filter_count_++;
    if (index >= filters_.size() || first + given.len > instructions_.size()) return -ENOMEM;
    std::ranges::copy(code, &instructions_[first]);
    filters_[index] = {first, given.len, std::exchange(call.thread.filter, index + 1)};
    if ((flags & SECCOMP_FILTER_FLAG_TSYNC) != 0) {
        for (Thread* thread : call.kernel.scheduler().threads()) thread->filter = index + 1;
    }
    return 0;
}

long SeccompFilters::seccomp(Call& call) {
    const auto flags = static_cast<unsigned>(call.args[1]);
    switch (call.number_at(0)) {
        case SECCOMP_SET_MODE_STRICT:
            return flags != 0 || call.args[2] != 0 ? -EINVAL
                                                   : set_mode(call, SECCOMP_MODE_STRICT, 0);
        case SECCOMP_SET_MODE_FILTER:
            return call.kernel.run().filters.install(call, call.args[2], flags);
        default: return pass(call);
    }
}

long SeccompFilters::set_mode(Call& call, std::uint64_t mode, Address program) {
    if (mode == SECCOMP_MODE_FILTER) return call.kernel.run().filters.install(call, program, 0);
    if (mode != SECCOMP_MODE_STRICT || call.thread.filter != 0) return -EINVAL;
    call.thread.filter = kStrictMode;
    return 0;
}

int SeccompFilters::mode_of(const Thread& thread) {
    if (thread.filter == 0) return SECCOMP_MODE_DISABLED;
    return thread.filter == kStrictMode ? SECCOMP_MODE_STRICT : SECCOMP_MODE_FILTER;
}

}  // namespace branchfuzz::runtime
