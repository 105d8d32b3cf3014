#include "tracer/runtime/check/call_signatures.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/utsname.h>

#include <algorithm>

namespace branchfuzz::runtime::check {
namespace {

using Structure = CallSignature::Structure;

template <typename T>
constexpr Structure fills(std::uint8_t argument) {
    return {argument, sizeof(T), Structure::Use::written};
}

template <typename T>
constexpr Structure obeys(std::uint8_t argument) {
    return {argument, sizeof(T), Structure::Use::obeyed};
}

using Ends = std::array<int, 2>;

constexpr auto kSignatures = std::to_array<CallSignature>({
    {SYS_read, 3},
    {SYS_write, 3},
    {SYS_pread64, 4},
    {SYS_pwrite64, 4},
    {SYS_readv, 3},
    {SYS_writev, 3},
    {SYS_open, 2},
    {SYS_openat, 3},
    {SYS_close, 1},
    {SYS_lseek, 3},
    {SYS_dup, 1},
    {SYS_dup2, 2},
    {SYS_ftruncate, 2},
    {SYS_access, 2},
    {SYS_mkdir, 2},
    {SYS_chmod, 2},
    {SYS_mmap, 4},
    {SYS_munmap, 2},
    {SYS_mprotect, 3},
    {SYS_kill, 2},
    {SYS_alarm, 1},
    {SYS_socket, 3},
    {SYS_sendto, 4},
    {SYS_getrandom, 3},
    {SYS_getpid, 0},
    {SYS_exit_group, 1},
    {SYS_stat, 2, {fills<struct stat>(1)}},
    {SYS_lstat, 2, {fills<struct stat>(1)}},
    {SYS_fstat, 2, {fills<struct stat>(1)}},
    {SYS_newfstatat, 4, {fills<struct stat>(2)}},
    {SYS_statx, 5, {fills<struct statx>(4)}},
    {SYS_statfs, 2, {fills<struct statfs>(1)}},
    {SYS_fstatfs, 2, {fills<struct statfs>(1)}},
    {SYS_pipe, 1, {fills<Ends>(0)}},
    {SYS_pipe2, 2, {fills<Ends>(0)}},
    {SYS_socketpair, 4, {fills<Ends>(3)}},
    {SYS_uname, 1, {fills<utsname>(0)}},
    {SYS_sysinfo, 1, {fills<struct sysinfo>(0)}},
    {SYS_times, 1, {fills<tms>(0)}},
    {SYS_getrusage, 2, {fills<rusage>(1)}},
    {SYS_wait4, 4, {fills<int>(1), fills<rusage>(3)}},
    {SYS_prlimit64, 4, {obeys<rlimit>(2), fills<rlimit>(3)}},
    {SYS_time, 1, {fills<time_t>(0)}},
    {SYS_gettimeofday, 2, {fills<timeval>(0), fills<struct timezone>(1)}},
    {SYS_clock_gettime, 2, {fills<timespec>(1)}},
    {SYS_clock_getres, 2, {fills<timespec>(1)}},
    {SYS_nanosleep, 2, {obeys<timespec>(0), fills<timespec>(1)}},
    {SYS_clock_nanosleep, 4, {obeys<timespec>(2), fills<timespec>(3)}},
    {SYS_setitimer, 3, {obeys<itimerval>(1), fills<itimerval>(2)}},
    {SYS_rt_sigprocmask, 0, {Structure{1, 8, Structure::Use::read}, fills<std::uint64_t>(2)}},
});

}  // namespace

const CallSignature* CallSignature::of(long number) {
    const auto found = std::ranges::find(kSignatures, number, &CallSignature::number);
    return found != kSignatures.end() ? &*found : nullptr;
}

}  // namespace branchfuzz::runtime::check
