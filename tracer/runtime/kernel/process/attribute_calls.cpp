#include "tracer/runtime/kernel/process/attribute_calls.h"

#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime::process {
namespace {

using Limits = std::array<rlim_t, 2>;

/// Where a call on limits has the new ones and wants the old ones; either may be null.
std::pair<Address, Address> limits_in(const Call& call) {
    if (call.number == SYS_prlimit64) return {call.args[2], call.args[3]};
    return call.number == SYS_setrlimit ? std::pair(call.args[1], Address{0})
                                        : std::pair(Address{0}, call.args[1]);
}

long exchange_memory_limits(Kernel& kernel, pid_t process, int resource, const Limits* wanted,
                            Limits& old) {
    const std::uint64_t own = kernel.space().own_size();
    Limits limits = wanted != nullptr ? *wanted : Limits{};
    for (rlim_t& limit : limits) limit = limit > RLIM_INFINITY - own ? RLIM_INFINITY : limit + own;
    const long result =
        sys(SYS_prlimit64, process, resource, wanted != nullptr ? &limits : nullptr, &old);
    for (rlim_t& limit : old) limit -= limit == RLIM_INFINITY ? 0 : std::min(limit, own);
    return result;
}

/// The thread whose priority the call is about; null if it is not one of this process.
Thread* prioritised_by(const Call& call) {
    if (call.number_at(0) != PRIO_PROCESS) return nullptr;
    return call.number_at(1) == 0 ? &call.thread : call.kernel.scheduler().find(call.number_at(1));
}

long set_name(Call& call) {
    std::array<char, 16> name{};
    for (std::size_t i = 0; i + 1 < name.size() && (i == 0 || name[i - 1] != '\0'); ++i) {
        if (!read_guest(call.args[1] + i, name[i])) return -EFAULT;
    }
    call.thread.name = name;
    return 0;
}

/// The usual check for a debugger. The server is none.
bool checks_for_debugger(const Call& call) {
    return call.args[0] == PTRACE_TRACEME && call.kernel.facts().parent != 0;
}

}  // namespace

long getpid(Call& call) {
    return call.kernel.facts().id;
}

long getppid(Call& call) {
    const pid_t parent = call.kernel.facts().parent;
    return parent != 0 ? parent
                       : call.kernel.run().processes.to_guest(static_cast<pid_t>(pass(call)));
}

long get_group(Call& call) {
    const long id = pass(call);
    // While the first process starts up, it is also the server that leads the session.
    return id < 0 || id == call.kernel.facts().parent
               ? id
               : call.kernel.run().processes.to_guest(static_cast<pid_t>(id));
}

long getpriority(Call& call) {
    constexpr int kOffset = 20;
    const Thread* const thread = prioritised_by(call);
    return thread != nullptr ? kOffset - thread->niceness : pass(call);
}

long setpriority(Call& call) {
    Thread* const thread = prioritised_by(call);
    if (thread == nullptr) return pass(call);
    const int niceness = std::clamp(call.number_at(2), PRIO_MIN, PRIO_MAX - 1);
    if (niceness < thread->niceness) return -EACCES;
    thread->niceness = niceness;
    return 0;
}

Undo undo_setpriority(const Call& call) {
    return prioritised_by(call) != nullptr ? Undo::nothing : Undo::impossible;
}

long prctl(Call& call) {
    ProcessFacts& facts = call.kernel.facts();
    switch (call.number_at(0)) {
        case PR_SET_NAME: return set_name(call);
        case PR_GET_NAME: return answer(call.args[1], call.thread.name);
        case PR_GET_DUMPABLE: return facts.is_dumpable ? 1 : 0;
        case PR_SET_DUMPABLE:
            if (call.args[1] > 1) return -EINVAL;
            facts.is_dumpable = call.args[1] == 1;
            return 0;
        case PR_GET_PDEATHSIG: return answer(call.args[1], facts.death_signal);
        case PR_SET_PDEATHSIG:
            if (call.args[1] > kLastSignal) return -EINVAL;
            facts.death_signal = call.number_at(1);
            // The first process does not outlive its parent anyway.
            return facts.parent != 0 ? 0 : pass(call);
        case PR_SET_CHILD_SUBREAPER: facts.is_reaper = call.args[1] != 0; return pass(call);
        case PR_GET_TIMERSLACK: return static_cast<long>(facts.timer_slack);
        case PR_SET_TIMERSLACK:
            facts.timer_slack = call.args[1] != 0 ? call.args[1] : ProcessFacts{}.timer_slack;
            return 0;
        // Linux is not told: only speed depends on it, and most of all the translator's.
        case PR_GET_THP_DISABLE: return facts.shuns_huge_pages ? 1 : 0;
        case PR_SET_THP_DISABLE: facts.shuns_huge_pages = call.args[1] != 0; return 0;
        case PR_GET_TID_ADDRESS: return answer(call.args[1], call.thread.tid_address);
        case PR_GET_SECCOMP: return SeccompFilters::mode_of(call.thread);
        case PR_SET_SECCOMP: return SeccompFilters::set_mode(call, call.args[1], call.args[2]);
        case PR_SET_SYSCALL_USER_DISPATCH: return -EINVAL;
        default: return pass(call);
    }
}

Undo undo_prctl(const Call& call) {
    switch (call.number_at(0)) {
        case PR_SET_NO_NEW_PRIVS:
            return sys(SYS_prctl, PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ? Undo::nothing
                                                                        : Undo::inherited;
        case PR_CAP_AMBIENT:
            return call.args[1] == PR_CAP_AMBIENT_IS_SET ? Undo::nothing : Undo::impossible;
        case PR_SET_CHILD_SUBREAPER: return Undo::attributes;
        case PR_SET_KEEPCAPS:
        case PR_SET_SPECULATION_CTRL:
        case PR_CAPBSET_DROP:
        case PR_MCE_KILL: return Undo::inherited;
        case PR_CAPBSET_READ:
        case PR_GET_CHILD_SUBREAPER:
        case PR_GET_DUMPABLE:
        case PR_GET_KEEPCAPS:
        case PR_GET_NAME:
        case PR_GET_NO_NEW_PRIVS:
        case PR_GET_PDEATHSIG:
        case PR_GET_SECCOMP:
        case PR_GET_SECUREBITS:
        case PR_GET_SPECULATION_CTRL:
        case PR_GET_THP_DISABLE:
        case PR_GET_TID_ADDRESS:
        case PR_GET_TIMERSLACK:
        case PR_SET_DUMPABLE:
        case PR_SET_NAME:
        case PR_SET_PDEATHSIG:
        case PR_SET_PTRACER:
        case PR_SET_SECCOMP:
        case PR_SET_SYSCALL_USER_DISPATCH:
        case PR_SET_THP_DISABLE:
        case PR_SET_TIMERSLACK:
        case PR_SET_VMA: return Undo::nothing;
        default: return Undo::unknown;
    }
}

long ptrace(Call& call) {
    return checks_for_debugger(call) ? 0 : pass(call);
}

Undo undo_ptrace(const Call& call) {
    return checks_for_debugger(call) ? Undo::nothing : Undo::impossible;
}

int resource_in(const Call& call) {
    return call.number_at(call.number == SYS_prlimit64 ? 1 : 0);
}

long resource_limit(Call& call) {
    const int resource = resource_in(call);
    if (resource != RLIMIT_AS && resource != RLIMIT_DATA) return pass(call);
    const auto [wanted, previous] = limits_in(call);
    Limits limits{};
    Limits old{};
    if (wanted != 0 && !read_guest(wanted, limits)) return -EFAULT;
    const long result =
        exchange_memory_limits(call.kernel, call.number == SYS_prlimit64 ? call.number_at(0) : 0,
                               resource, wanted != 0 ? &limits : nullptr, old);
    return result != 0 ? result : reply(previous, old);
}

Undo undo_resource_limit(const Call& call) {
    constexpr rlim_t kFewDescriptors = 128;
    rlim_t soft = 0;
    if (const Address wanted = limits_in(call).first; wanted == 0 || !read_guest(wanted, soft))
        return Undo::nothing;
    const pid_t process = call.number == SYS_prlimit64 ? call.number_at(0) : 0;
    if (process != 0 && process != call.thread.host->tid()) return Undo::impossible;
    // Some limits would hinder the server, or add up over the runs of one process.
    switch (resource_in(call)) {
        case RLIMIT_CPU:
        case RLIMIT_FSIZE:
        case RLIMIT_NPROC: return soft == RLIM_INFINITY ? Undo::attributes : Undo::impossible;
        case RLIMIT_NOFILE: return soft >= kFewDescriptors ? Undo::attributes : Undo::impossible;
        default: return Undo::attributes;
    }
}

void limit_memory(Kernel& kernel, std::uint64_t bytes) {
    const Limits limits{bytes, bytes};
    Limits old{};
    exchange_memory_limits(kernel, 0, RLIMIT_AS, &limits, old);
}

}  // namespace branchfuzz::runtime::process
