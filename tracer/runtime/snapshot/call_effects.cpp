#include "tracer/runtime/snapshot/call_effects.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <initializer_list>

#include "tracer/runtime/snapshot/descriptors.h"

namespace branchfuzz::runtime {
namespace {

using enum Effect;

constexpr std::size_t kCalls = 512;

constexpr std::array<Effect, kCalls> kEffects = [] {
    std::array<Effect, kCalls> effects{};
    effects.fill(unknown);
    const auto set = [&](Effect effect, std::initializer_list<int> calls) {
        for (const int call : calls) effects[call] = effect;
    };
    set(none, {SYS_access,
               SYS_arch_prctl,
               SYS_capget,
               SYS_clock_getres,
               SYS_clock_gettime,
               SYS_clone3,
               SYS_faccessat,
               SYS_faccessat2,
               SYS_futex,
               SYS_getcwd,
               SYS_getegid,
               SYS_geteuid,
               SYS_getgid,
               SYS_getgroups,
               SYS_getrandom,
               SYS_getresgid,
               SYS_getresuid,
               SYS_getrlimit,
               SYS_getrusage,
               SYS_gettimeofday,
               SYS_getuid,
               SYS_getxattr,
               SYS_lgetxattr,
               SYS_listxattr,
               SYS_readlink,
               SYS_readlinkat,
               SYS_rseq,
               SYS_rt_sigpending,
               SYS_rt_sigprocmask,
               SYS_rt_sigreturn,
               SYS_sched_getaffinity,
               SYS_sched_yield,
               SYS_seccomp,
               SYS_sigaltstack,
               SYS_statfs,
               SYS_sysinfo,
               SYS_time,
               SYS_times,
               SYS_uname,
               SYS_get_mempolicy});
    set(personal,
        {SYS_clock_nanosleep, SYS_getcpu, SYS_getpgid, SYS_getpgrp, SYS_getpid, SYS_getppid,
         SYS_getpriority, SYS_getsid, SYS_gettid, SYS_mincore, SYS_nanosleep, SYS_poll, SYS_ppoll,
         SYS_pselect6, SYS_select, SYS_sched_getparam, SYS_sched_getscheduler});
    set(inherited, {SYS_chdir, SYS_fchdir, SYS_set_robust_list, SYS_set_tid_address});
    set(asks_descriptor, {SYS_fadvise64, SYS_fdatasync, SYS_fgetxattr, SYS_fstatfs, SYS_fsync,
                          SYS_getsockname, SYS_getpeername});
    set(reads_descriptor, {SYS_fstat, SYS_getdents, SYS_getdents64, SYS_lseek, SYS_pread64,
                           SYS_preadv, SYS_read, SYS_readahead, SYS_readv});
    set(writes_descriptor,
        {SYS_connect, SYS_pwrite64, SYS_pwritev, SYS_sendfile, SYS_write, SYS_writev});
    set(examines_path, {SYS_lstat, SYS_newfstatat, SYS_stat, SYS_statx});
    set(opens, {SYS_creat, SYS_open, SYS_openat});
    set(makes_descriptor, {SYS_dup, SYS_socket});
    set(replaces_descriptor, {SYS_dup2, SYS_dup3});
    set(changes_descriptor, {SYS_close});
    set(changes_files,
        {SYS_chmod,   SYS_copy_file_range, SYS_fallocate, SYS_fchmod,    SYS_fchmodat,
         SYS_fchown,  SYS_ftruncate,       SYS_link,      SYS_linkat,    SYS_mkdir,
         SYS_mkdirat, SYS_rename,          SYS_renameat,  SYS_renameat2, SYS_rmdir,
         SYS_symlink, SYS_symlinkat,       SYS_unlink,    SYS_unlinkat,  SYS_utimensat});
    set(changes_memory, {SYS_brk, SYS_madvise, SYS_mmap, SYS_mprotect, SYS_mremap, SYS_munmap});
    set(changes_signal_action, {SYS_rt_sigaction});
    set(changes_umask, {SYS_umask});
    set(exits, {SYS_exit, SYS_exit_group});
    return effects;
}();

Effect effect_of_fcntl(int command) {
    switch (command) {
        case F_GETFD:
        case F_GETFL: return asks_descriptor;
        case F_SETFD: return changes_descriptor;
        case F_DUPFD:
        case F_DUPFD_CLOEXEC: return makes_descriptor;
        default: return unknown;
    }
}

Effect effect_of_ioctl(unsigned request) {
    constexpr unsigned kNewTcgets = 0x802c542a;
    if (request == TCGETS || request == kNewTcgets || request == TIOCGWINSZ) return asks_descriptor;
    if (request == FIOCLEX || request == FIONCLEX) return changes_descriptor;
    return request == FIONREAD ? reads_descriptor : unknown;
}

/// Some limits would hinder the server, or add up over the runs of one process.
Effect effect_of_limit(std::uint64_t resource, Address wanted) {
    rlim_t soft = 0;
    read_guest(wanted, soft);
    switch (static_cast<int>(resource)) {
        case RLIMIT_CPU:
        case RLIMIT_FSIZE:
        case RLIMIT_NPROC: return soft == RLIM_INFINITY ? inherited : unknown;
        case RLIMIT_NOFILE: return soft >= Descriptors::kOwnEnd ? inherited : unknown;
        default: return inherited;
    }
}

}  // namespace

Effect effect_of(const Syscall& call) {
    const auto& args = call.args;
    switch (call.number) {
        case SYS_fcntl: return effect_of_fcntl(static_cast<int>(args[1]));
        case SYS_ioctl: return effect_of_ioctl(static_cast<unsigned>(args[1]));
        case SYS_setrlimit: return effect_of_limit(args[0], args[1]);
        case SYS_prlimit64:
            return args[2] == 0 ? none : args[0] == 0 ? effect_of_limit(args[1], args[2]) : unknown;
        case SYS_prctl:
            return args[0] == PR_CAPBSET_READ || args[0] == PR_GET_NAME ? none : unknown;
        default:
            return static_cast<std::size_t>(call.number) < kCalls ? kEffects[call.number] : unknown;
    }
}

PathArguments path_arguments_of(const Syscall& call) {
    const bool has_folder =
        call.number == SYS_openat || call.number == SYS_newfstatat || call.number == SYS_statx;
    const std::uint64_t flags = call.args[has_folder ? 2 : 1];
    return {has_folder ? static_cast<int>(call.args[0]) : AT_FDCWD, call.args[has_folder ? 1 : 0],
            call.number == SYS_creat || (flags & (O_ACCMODE | O_CREAT | O_TRUNC)) != 0};
}

}  // namespace branchfuzz::runtime
