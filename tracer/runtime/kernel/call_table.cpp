/// The one table of system calls. A row gives a call's number and name, its handler, how a snapshot
/// undoes it, and what its arguments are (call.h). Memory that the handler writes itself, with
/// `write_guest`, need not be listed; memory that Linux writes must be.
#include <asm/prctl.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "tracer/abi/harness.h"
#include "tracer/runtime/kernel/descriptors/descriptor_calls.h"
#include "tracer/runtime/kernel/descriptors/file_calls.h"
#include "tracer/runtime/kernel/descriptors/poll_calls.h"
#include "tracer/runtime/kernel/descriptors/socket_calls.h"
#include "tracer/runtime/kernel/descriptors/transfer_calls.h"
#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/memory/memory_calls.h"
#include "tracer/runtime/kernel/process/attribute_calls.h"
#include "tracer/runtime/kernel/process/clone.h"
#include "tracer/runtime/kernel/process/entropy.h"
#include "tracer/runtime/kernel/process/exec.h"
#include "tracer/runtime/kernel/process/exit.h"
#include "tracer/runtime/kernel/process/powers.h"
#include "tracer/runtime/kernel/process/seccomp.h"
#include "tracer/runtime/kernel/signals/signal_calls.h"
#include "tracer/runtime/kernel/threads/futex.h"
#include "tracer/runtime/kernel/threads/thread_calls.h"
#include "tracer/runtime/kernel/time/time_calls.h"
#include "tracer/runtime/kernel/time/timer_calls.h"

namespace branchfuzz::runtime {
namespace {

using Role = Argument::Role;

constexpr Argument writes(std::size_t size) {
    return {Role::output, static_cast<std::uint16_t>(size)};
}
constexpr Argument items(std::size_t size) {
    return {Role::buffer, static_cast<std::uint16_t>(size)};
}

constexpr Argument kOther{Role::other};
constexpr Argument kFd{Role::descriptor};
constexpr Argument kSource{Role::source};
constexpr Argument kSink{Role::sink};
constexpr Argument kFolder{Role::folder};
constexpr Argument kPath{Role::path};
constexpr Argument kName{Role::name};
constexpr Argument kId{Role::id};
constexpr Argument kGivenBytes{Role::given_bytes};
constexpr Argument kGivenVectors{Role::given_vectors};
constexpr Argument kGivenMessage{Role::given_message};
constexpr Argument kVectors{Role::vectors};
constexpr Argument kMessage{Role::message};
constexpr Argument kMessages{Role::messages};
constexpr Argument kBuffer = items(1);
constexpr Argument kStatus = writes(sizeof(struct stat));
constexpr Argument kSocketAddress = writes(sizeof(sockaddr_storage));
constexpr Argument kLength = writes(sizeof(socklen_t));

Undo undo_arch_prctl(const Call& call) {
    const int operation = call.number_at(0);
    return operation == ARCH_SET_CPUID || operation == ARCH_REQ_XCOMP_PERM ? Undo::inherited
                                                                           : Undo::nothing;
}

Undo undo_personality(const Call& call) {
    return call.number_at(0) == -1 ? Undo::nothing : Undo::inherited;
}

constexpr std::array kRows = std::to_array<CallRow>({
    // Reading and writing
    {SYS_read, "read", descriptors::read, Undo::transfer, {kSource, kBuffer}},
    {SYS_readv, "readv", descriptors::read, Undo::transfer, {kSource, kVectors}},
    {SYS_pread64, "pread64", descriptors::read_at, Undo::nothing, {kSource, kBuffer}},
    {SYS_preadv, "preadv", descriptors::read_at, Undo::nothing, {kSource, kVectors}},
    {SYS_preadv2, "preadv2", descriptors::read_at, Undo::transfer, {kSource, kVectors}},
    {SYS_write, "write", descriptors::write, Undo::transfer, {kSink, kGivenBytes}},
    {SYS_writev, "writev", descriptors::write, Undo::transfer, {kSink, kGivenVectors}},
    {SYS_pwrite64, "pwrite64", descriptors::write_at, Undo::transfer, {kSink, kGivenBytes}},
    {SYS_pwritev, "pwritev", descriptors::write_at, Undo::transfer, {kSink, kGivenVectors}},
    {SYS_pwritev2, "pwritev2", descriptors::write_at, Undo::transfer, {kSink, kGivenVectors}},
    {SYS_sendfile, "sendfile", sockets::sendfile, Undo::transfer, {kSink, kSource, writes(8)}},
    {SYS_splice, "splice", pass_blocking, Undo::transfer, {kSource, writes(8), kSink, writes(8)}},
    {SYS_tee, "tee", pass_blocking, Undo::transfer, {kSource, kSink}},
    {SYS_vmsplice, "vmsplice", pass_blocking, Undo::transfer, {kSink, kVectors}},
    {SYS_copy_file_range,
     "copy_file_range",
     pass,
     Undo::transfer,
     {kSource, writes(8), kSink, writes(8)}},
    {SYS_lseek, "lseek", files::lseek, Undo::transfer, {kSource}},
    {SYS_getdents, "getdents", pass, Undo::transfer, {kSource, kBuffer}},
    {SYS_getdents64, "getdents64", files::getdents64, Undo::transfer, {kSource, kBuffer}},
    {SYS_readahead, "readahead", pass, Undo::nothing, {kFd}},
    {SYS_fadvise64, "fadvise64", pass, Undo::nothing, {kFd}},
    {SYS_fsync, "fsync", pass, Undo::nothing, {kFd}},
    {SYS_fdatasync, "fdatasync", pass, Undo::nothing, {kFd}},
    {SYS_sync_file_range, "sync_file_range", pass, Undo::nothing, {kFd}},
    {SYS_syncfs, "syncfs", pass, Undo::nothing, {kFd}},
    {SYS_sync, "sync", pass, Undo::nothing},

    // Descriptors
    {SYS_open, "open", files::open, files::undo_open, {kPath}},
    {SYS_creat, "creat", files::open, files::undo_open, {kPath}},
    {SYS_openat, "openat", files::open, files::undo_open, {kFolder, kPath}},
    {SYS_openat2, "openat2", files::open, files::undo_open, {kFolder, kPath}},
    {SYS_close, "close", descriptors::close, Undo::closing, {kFd}},
    {SYS_close_range, "close_range", descriptors::close_range, Undo::closing},
    {SYS_dup, "dup", descriptors::duplicate, Undo::opening, {kFd}},
    {SYS_dup2, "dup2", descriptors::duplicate, Undo::closing, {kFd}},
    {SYS_dup3, "dup3", descriptors::duplicate, Undo::closing, {kFd}},
    {SYS_fcntl,
     "fcntl",
     descriptors::fcntl,
     descriptors::undo_fcntl,
     {kFd, kOther, writes(sizeof(struct flock))}},
    {SYS_ioctl,
     "ioctl",
     descriptors::ioctl,
     descriptors::undo_ioctl,
     {kFd, kOther, writes(abi::kPageSize)}},
    {SYS_flock, "flock", pass_blocking, Undo::settings, {kFd}},
    {SYS_pipe, "pipe", descriptors::make_pair, Undo::opening, {writes(2 * sizeof(int))}},
    {SYS_pipe2, "pipe2", descriptors::make_pair, Undo::opening, {writes(2 * sizeof(int))}},
    {SYS_eventfd, "eventfd", descriptors::eventfd, Undo::opening},
    {SYS_eventfd2, "eventfd2", descriptors::eventfd, Undo::opening},
    {SYS_memfd_create, "memfd_create", descriptors::make, Undo::opening},
    {SYS_inotify_init, "inotify_init", descriptors::make_watcher, Undo::opening},
    {SYS_inotify_init1, "inotify_init1", descriptors::make_watcher, Undo::opening},
    {SYS_inotify_add_watch, "inotify_add_watch", pass, Undo::settings, {kFd, kName}},
    {SYS_inotify_rm_watch, "inotify_rm_watch", pass, Undo::settings, {kFd}},
    {SYS_pidfd_open, "pidfd_open", descriptors::make_watcher, Undo::opening, {kId}},

    // Waiting for descriptors
    {SYS_poll, "poll", descriptors::poll, Undo::nothing, {items(sizeof(pollfd))}},
    {SYS_ppoll, "ppoll", descriptors::poll, Undo::nothing, {items(sizeof(pollfd))}},
    {SYS_select, "select", descriptors::select, Undo::nothing},
    {SYS_pselect6, "pselect6", descriptors::select, Undo::nothing},
    {SYS_epoll_create, "epoll_create", descriptors::epoll_create, Undo::opening},
    {SYS_epoll_create1, "epoll_create1", descriptors::epoll_create, Undo::opening},
    {SYS_epoll_ctl, "epoll_ctl", descriptors::epoll_ctl, Undo::transfer, {kFd}},
    {SYS_epoll_wait,
     "epoll_wait",
     descriptors::epoll_wait,
     Undo::transfer,
     {kFd, items(sizeof(epoll_event))}},
    {SYS_epoll_pwait,
     "epoll_pwait",
     descriptors::epoll_wait,
     Undo::transfer,
     {kFd, items(sizeof(epoll_event))}},
    {SYS_epoll_pwait2,
     "epoll_pwait2",
     descriptors::epoll_wait,
     Undo::transfer,
     {kFd, items(sizeof(epoll_event))}},

    // Sockets
    {SYS_socket, "socket", sockets::socket, Undo::opening},
    {SYS_socketpair,
     "socketpair",
     descriptors::make_pair,
     Undo::opening,
     {kOther, kOther, kOther, writes(2 * sizeof(int))}},
    {SYS_bind, "bind", sockets::bind, Undo::files, {kFd}},
    {SYS_listen, "listen", pass, Undo::settings, {kFd}},
    {SYS_connect, "connect", sockets::connect, Undo::settings, {kFd}},
    {SYS_accept, "accept", sockets::accept, Undo::transfer, {kFd, kSocketAddress, kLength}},
    {SYS_accept4, "accept4", sockets::accept, Undo::transfer, {kFd, kSocketAddress, kLength}},
    {SYS_shutdown, "shutdown", sockets::shutdown, Undo::settings, {kFd}},
    {SYS_getsockname,
     "getsockname",
     sockets::get_name,
     Undo::nothing,
     {kFd, kSocketAddress, kLength}},
    {SYS_getpeername,
     "getpeername",
     sockets::get_name,
     Undo::nothing,
     {kFd, kSocketAddress, kLength}},
    {SYS_getsockopt,
     "getsockopt",
     sockets::getsockopt,
     Undo::nothing,
     {kFd, kOther, kOther, writes(abi::kPageSize), kLength}},
    {SYS_setsockopt, "setsockopt", sockets::setsockopt, Undo::settings, {kFd}},
    {SYS_sendto, "sendto", sockets::sendto, Undo::transfer, {kSink, kGivenBytes}},
    {SYS_sendmsg, "sendmsg", sockets::sendmsg, Undo::transfer, {kSink, kGivenMessage}},
    {SYS_sendmmsg, "sendmmsg", pass_blocking, Undo::transfer, {kSink, items(sizeof(mmsghdr))}},
    {SYS_recvfrom,
     "recvfrom",
     sockets::recvfrom,
     Undo::transfer,
     {kSource, kBuffer, kOther, kOther, kSocketAddress, kLength}},
    {SYS_recvmmsg,
     "recvmmsg",
     sockets::recvmmsg,
     sockets::undo_recvmmsg,
     {kSource, kMessages, kOther, kOther, writes(sizeof(timespec))}},
    {SYS_recvmsg, "recvmsg", sockets::recvmsg, Undo::transfer, {kSource, kMessage}},

    // Asking about files
    {SYS_stat, "stat", files::stat, Undo::nothing, {kPath, kStatus}},
    {SYS_lstat, "lstat", files::stat, Undo::nothing, {kPath, kStatus}},
    {SYS_fstat, "fstat", files::stat, Undo::nothing, {kSource, kStatus}},
    {SYS_newfstatat, "newfstatat", files::stat, Undo::nothing, {kFolder, kPath, kStatus}},
    {SYS_statx,
     "statx",
     files::stat,
     Undo::nothing,
     {kFolder, kPath, kOther, kOther, writes(sizeof(struct statx))}},
    {SYS_statfs, "statfs", pass, Undo::nothing, {kName, writes(sizeof(struct statfs))}},
    {SYS_fstatfs, "fstatfs", pass, Undo::nothing, {kFd, writes(sizeof(struct statfs))}},
    {SYS_access, "access", pass, Undo::nothing, {kName}},
    {SYS_faccessat, "faccessat", pass, Undo::nothing, {kFolder, kName}},
    {SYS_faccessat2, "faccessat2", pass, Undo::nothing, {kFolder, kName}},
    {SYS_readlink, "readlink", files::readlink, Undo::nothing, {kName, kBuffer}},
    {SYS_readlinkat, "readlinkat", files::readlink, Undo::nothing, {kFolder, kName, kBuffer}},
    {SYS_getcwd, "getcwd", pass, Undo::nothing, {kBuffer}},
    {SYS_getxattr, "getxattr", pass, Undo::nothing, {kName, kOther, kBuffer}},
    {SYS_lgetxattr, "lgetxattr", pass, Undo::nothing, {kName, kOther, kBuffer}},
    {SYS_fgetxattr, "fgetxattr", pass, Undo::nothing, {kFd, kOther, kBuffer}},
    {SYS_listxattr, "listxattr", pass, Undo::nothing, {kName, kBuffer}},
    {SYS_llistxattr, "llistxattr", pass, Undo::nothing, {kName, kBuffer}},
    {SYS_flistxattr, "flistxattr", pass, Undo::nothing, {kFd, kBuffer}},

    // Changing files
    {SYS_truncate, "truncate", pass, Undo::files, {kPath}},
    {SYS_ftruncate, "ftruncate", pass, Undo::files, {kSink}},
    {SYS_fallocate, "fallocate", pass, Undo::files, {kSink}},
    {SYS_mkdir, "mkdir", pass, Undo::files, {kName}},
    {SYS_mkdirat, "mkdirat", pass, Undo::files, {kFolder, kName}},
    {SYS_mknod, "mknod", pass, Undo::files, {kName}},
    {SYS_mknodat, "mknodat", pass, Undo::files, {kFolder, kName}},
    {SYS_rmdir, "rmdir", pass, Undo::files, {kName}},
    {SYS_unlink, "unlink", pass, Undo::files, {kPath}},
    {SYS_unlinkat, "unlinkat", pass, Undo::files, {kFolder, kPath}},
    {SYS_rename, "rename", pass, Undo::files, {kPath, kPath}},
    {SYS_renameat, "renameat", pass, Undo::files, {kFolder, kPath, kFolder, kPath}},
    {SYS_renameat2, "renameat2", pass, Undo::files, {kFolder, kPath, kFolder, kPath}},
    {SYS_link, "link", pass, Undo::files, {kPath, kName}},
    {SYS_linkat, "linkat", pass, Undo::files, {kFolder, kPath, kFolder, kName}},
    {SYS_symlink, "symlink", pass, Undo::files, {kOther, kName}},
    {SYS_symlinkat, "symlinkat", pass, Undo::files, {kOther, kFolder, kName}},
    {SYS_chmod, "chmod", pass, Undo::files, {kPath}},
    {SYS_fchmod, "fchmod", pass, Undo::files, {kSink}},
    {SYS_fchmodat, "fchmodat", pass, Undo::files, {kFolder, kPath}},
    {SYS_chown, "chown", pass, Undo::files, {kPath}},
    {SYS_lchown, "lchown", pass, Undo::files, {kPath}},
    {SYS_fchown, "fchown", pass, Undo::files, {kSink}},
    {SYS_fchownat, "fchownat", pass, Undo::files, {kFolder, kPath}},
    {SYS_utime, "utime", pass, Undo::files, {kPath}},
    {SYS_utimes, "utimes", pass, Undo::files, {kPath}},
    {SYS_futimesat, "futimesat", pass, Undo::files, {kFolder, kPath}},
    {SYS_utimensat, "utimensat", pass, Undo::files, {kFolder, kPath}},
    {SYS_setxattr, "setxattr", pass, Undo::files, {kPath}},
    {SYS_lsetxattr, "lsetxattr", pass, Undo::files, {kPath}},
    {SYS_fsetxattr, "fsetxattr", pass, Undo::files, {kSink}},
    {SYS_removexattr, "removexattr", pass, Undo::files, {kPath}},
    {SYS_lremovexattr, "lremovexattr", pass, Undo::files, {kPath}},
    {SYS_fremovexattr, "fremovexattr", pass, Undo::files, {kSink}},

    // Memory
    {SYS_brk, "brk", memory::brk, Undo::mappings},
    {SYS_mmap, "mmap", memory::mmap, Undo::mappings, {kOther, kOther, kOther, kOther, kSource}},
    {SYS_munmap, "munmap", memory::munmap, Undo::mappings},
    {SYS_mremap, "mremap", memory::mremap, Undo::mappings},
    {SYS_mprotect, "mprotect", memory::mprotect, Undo::mappings},
    {SYS_madvise, "madvise", memory::madvise, Undo::mappings},
    {SYS_pkey_mprotect, "pkey_mprotect", memory::mprotect, Undo::inherited},
    {SYS_pkey_alloc, "pkey_alloc", pass, Undo::inherited},
    {SYS_pkey_free, "pkey_free", pass, Undo::inherited},
    {SYS_msync, "msync", pass, Undo::nothing},
    {SYS_mincore, "mincore", pass, Undo::nothing, {kOther, kOther, writes(UINT16_MAX)}},
    {SYS_mlock, "mlock", memory::lock, Undo::nothing},
    {SYS_mlock2, "mlock2", memory::lock, Undo::nothing},
    {SYS_munlock, "munlock", memory::lock, Undo::nothing},
    {SYS_mlockall, "mlockall", memory::lock, Undo::nothing},
    {SYS_munlockall, "munlockall", memory::lock, Undo::nothing},
    {SYS_get_mempolicy,
     "get_mempolicy",
     pass,
     Undo::nothing,
     {writes(sizeof(int)), writes(abi::kPageSize)}},
    {SYS_set_mempolicy, "set_mempolicy", pass, Undo::inherited},
    {SYS_mbind, "mbind", pass, Undo::inherited},
    {SYS_shmget, "shmget", pass, Undo::impossible},
    {SYS_shmat, "shmat", memory::shmat, Undo::impossible},
    {SYS_shmdt, "shmdt", memory::shmdt, Undo::impossible},

    // Threads
    {SYS_clone, "clone", process::clone, process::undo_clone},
    {SYS_gettid, "gettid", threads::gettid, Undo::nothing},
    {SYS_exit, "exit", process::exit, Undo::nothing},
    {SYS_futex, "futex", threads::futex, Undo::nothing},
    {SYS_set_tid_address, "set_tid_address", threads::set_tid_address, Undo::nothing},
    {SYS_set_robust_list, "set_robust_list", threads::set_robust_list, Undo::nothing},
    {SYS_get_robust_list, "get_robust_list", threads::get_robust_list, Undo::nothing},
    {SYS_arch_prctl, "arch_prctl", threads::arch_prctl, undo_arch_prctl, {kOther, writes(8)}},
    {SYS_sched_yield, "sched_yield", threads::sched_yield, Undo::nothing},
    {SYS_sched_getaffinity,
     "sched_getaffinity",
     threads::sched_getaffinity,
     Undo::nothing,
     {kId, kOther, writes(abi::kPageSize)}},
    {SYS_sched_setaffinity, "sched_setaffinity", threads::sched_setaffinity, Undo::nothing, {kId}},
    {SYS_getcpu, "getcpu", threads::getcpu, Undo::nothing},
    {SYS_membarrier, "membarrier", threads::membarrier, Undo::nothing},
    {SYS_getpriority, "getpriority", process::getpriority, Undo::nothing},
    {SYS_setpriority, "setpriority", process::setpriority, process::undo_setpriority},
    {SYS_sched_getparam, "sched_getparam", pass, Undo::nothing, {kId, writes(sizeof(int))}},
    {SYS_sched_getscheduler, "sched_getscheduler", pass, Undo::nothing, {kId}},
    {SYS_sched_getattr, "sched_getattr", pass, Undo::nothing, {kId, kBuffer}},
    {SYS_sched_get_priority_max, "sched_get_priority_max", pass, Undo::nothing},
    {SYS_sched_get_priority_min, "sched_get_priority_min", pass, Undo::nothing},
    {SYS_sched_rr_get_interval,
     "sched_rr_get_interval",
     pass,
     Undo::nothing,
     {kId, writes(sizeof(timespec))}},
    {SYS_sched_setparam, "sched_setparam", pass, Undo::inherited, {kId}},
    {SYS_sched_setscheduler, "sched_setscheduler", pass, Undo::inherited, {kId}},
    {SYS_sched_setattr, "sched_setattr", pass, Undo::inherited, {kId}},
    {SYS_ioprio_get, "ioprio_get", pass, Undo::nothing, {kOther, kId}},
    {SYS_ioprio_set, "ioprio_set", pass, Undo::inherited, {kOther, kId}},

    // Programs do without these: they name the guest's addresses to Linux, or would hide its calls.
    {SYS_clone3, "clone3", deny, Undo::nothing},
    {SYS_rseq, "rseq", deny, Undo::nothing},
    {SYS_futex_waitv, "futex_waitv", deny, Undo::nothing},
    {SYS_io_uring_setup, "io_uring_setup", deny, Undo::nothing},

    // Processes
    {SYS_fork, "fork", process::clone, process::undo_clone},
    {SYS_vfork, "vfork", process::clone, process::undo_clone},
    {SYS_execve, "execve", process::execve, process::undo_execve, {kPath}},
    {SYS_execveat, "execveat", process::execve, process::undo_execve, {kFolder, kPath}},
    {SYS_exit_group, "exit_group", process::exit_group, Undo::nothing},
    {SYS_wait4,
     "wait4",
     process::wait4,
     Undo::nothing,
     {kOther, writes(sizeof(int)), kOther, writes(sizeof(rusage))}},
    {SYS_waitid,
     "waitid",
     process::waitid,
     Undo::nothing,
     {kOther, kOther, writes(sizeof(siginfo_t)), kOther, writes(sizeof(rusage))}},
    {SYS_getpid, "getpid", process::getpid, Undo::nothing},
    {SYS_getppid, "getppid", process::getppid, Undo::nothing},
    {SYS_getpgid, "getpgid", process::get_group, Undo::nothing, {kId}},
    {SYS_getpgrp, "getpgrp", process::get_group, Undo::nothing},
    {SYS_getsid, "getsid", process::get_group, Undo::nothing, {kId}},
    {SYS_setpgid, "setpgid", pass, Undo::impossible, {kId, kId}},
    {SYS_setsid, "setsid", process::get_group, Undo::impossible},
    {SYS_chdir, "chdir", files::chdir, Undo::attributes, {kName}},
    {SYS_fchdir, "fchdir", files::chdir, Undo::attributes, {kFd}},
    {SYS_umask, "umask", pass, Undo::attributes},
    {SYS_getrlimit,
     "getrlimit",
     process::resource_limit,
     Undo::nothing,
     {kOther, writes(sizeof(rlimit))}},
    {SYS_setrlimit, "setrlimit", process::resource_limit, process::undo_resource_limit},
    {SYS_prlimit64,
     "prlimit64",
     process::resource_limit,
     process::undo_resource_limit,
     {kId, kOther, kOther, writes(sizeof(rlimit))}},
    {SYS_prctl, "prctl", process::prctl, process::undo_prctl, {kOther, writes(8)}},
    {SYS_seccomp, "seccomp", SeccompFilters::seccomp, Undo::nothing, {kOther, kOther, writes(8)}},
    {SYS_ptrace, "ptrace", process::ptrace, process::undo_ptrace},
    {SYS_personality, "personality", pass, undo_personality},
    {SYS_process_vm_readv, "process_vm_readv", pass, Undo::nothing, {kId, kVectors}},
    {SYS_process_vm_writev, "process_vm_writev", pass, Undo::impossible, {kId}},
    {SYS_getuid, "getuid", pass, Undo::nothing},
    {SYS_geteuid, "geteuid", pass, Undo::nothing},
    {SYS_getgid, "getgid", pass, Undo::nothing},
    {SYS_getegid, "getegid", pass, Undo::nothing},
    {SYS_getresuid, "getresuid", pass, Undo::nothing, {writes(4), writes(4), writes(4)}},
    {SYS_getresgid, "getresgid", pass, Undo::nothing, {writes(4), writes(4), writes(4)}},
    {SYS_getgroups, "getgroups", pass, Undo::nothing, {kOther, writes(UINT16_MAX)}},
    {SYS_setuid, "setuid", process::change_user, Undo::inherited},
    {SYS_setgid, "setgid", process::change_user, Undo::inherited},
    {SYS_setreuid, "setreuid", process::change_user, Undo::inherited},
    {SYS_setregid, "setregid", process::change_user, Undo::inherited},
    {SYS_setresuid, "setresuid", process::change_user, Undo::inherited},
    {SYS_setresgid, "setresgid", process::change_user, Undo::inherited},
    {SYS_setfsuid, "setfsuid", process::change_user, Undo::inherited},
    {SYS_setfsgid, "setfsgid", process::change_user, Undo::inherited},
    {SYS_setgroups, "setgroups", pass, Undo::inherited},
    {SYS_capset, "capset", process::capset, Undo::inherited},
    {SYS_capget, "capget", process::capget, Undo::nothing, {writes(8), writes(24)}},
    {SYS_uname, "uname", pass, Undo::nothing, {writes(sizeof(utsname))}},
    {SYS_getrandom, "getrandom", Entropy::getrandom, Undo::nothing, {kBuffer}},

    // Signals
    {SYS_rt_sigaction, "rt_sigaction", signals::rt_sigaction, Undo::nothing},
    {SYS_rt_sigprocmask, "rt_sigprocmask", signals::rt_sigprocmask, Undo::nothing},
    {SYS_rt_sigpending, "rt_sigpending", signals::rt_sigpending, Undo::nothing},
    {SYS_rt_sigreturn, "rt_sigreturn", signals::rt_sigreturn, Undo::nothing},
    {SYS_rt_sigtimedwait, "rt_sigtimedwait", signals::rt_sigtimedwait, Undo::nothing},
    {SYS_rt_sigsuspend, "rt_sigsuspend", signals::rt_sigsuspend, Undo::nothing},
    {SYS_pause, "pause", signals::pause, Undo::nothing},
    {SYS_sigaltstack, "sigaltstack", signals::sigaltstack, Undo::nothing},
    {SYS_kill, "kill", signals::send, signals::undo_send},
    {SYS_tkill, "tkill", signals::send, signals::undo_send},
    {SYS_tgkill, "tgkill", signals::send, signals::undo_send},
    {SYS_rt_sigqueueinfo, "rt_sigqueueinfo", signals::send, signals::undo_send},
    {SYS_rt_tgsigqueueinfo, "rt_tgsigqueueinfo", signals::send, signals::undo_send},
    {SYS_signalfd, "signalfd", signals::signalfd, Undo::opening},
    {SYS_signalfd4, "signalfd4", signals::signalfd, Undo::opening},

    // Time
    {SYS_clock_gettime, "clock_gettime", time::clock_gettime, Undo::nothing},
    {SYS_clock_getres,
     "clock_getres",
     time::clock_getres,
     Undo::nothing,
     {kOther, writes(sizeof(timespec))}},
    {SYS_gettimeofday, "gettimeofday", time::gettimeofday, Undo::nothing},
    {SYS_time, "time", time::time, Undo::nothing},
    {SYS_times, "times", time::times, Undo::nothing},
    {SYS_getrusage, "getrusage", time::getrusage, Undo::nothing},
    {SYS_sysinfo, "sysinfo", time::sysinfo, Undo::nothing, {writes(sizeof(struct sysinfo))}},
    {SYS_nanosleep, "nanosleep", time::nanosleep, Undo::nothing},
    {SYS_clock_nanosleep, "clock_nanosleep", time::clock_nanosleep, Undo::nothing},
    {SYS_alarm, "alarm", time::alarm, Undo::nothing},
    {SYS_setitimer, "setitimer", time::setitimer, Undo::nothing},
    {SYS_getitimer, "getitimer", time::getitimer, Undo::nothing},
    {SYS_timer_create, "timer_create", time::timer_create, Undo::nothing},
    {SYS_timer_settime, "timer_settime", time::set_timer, Undo::nothing},
    {SYS_timer_gettime, "timer_gettime", time::get_timer, Undo::nothing},
    {SYS_timer_getoverrun, "timer_getoverrun", time::timer_getoverrun, Undo::nothing},
    {SYS_timer_delete, "timer_delete", time::timer_delete, Undo::nothing},
    {SYS_timerfd_create, "timerfd_create", time::timerfd_create, Undo::opening},
    {SYS_timerfd_settime, "timerfd_settime", time::set_timer, Undo::nothing, {kFd}},
    {SYS_timerfd_gettime, "timerfd_gettime", time::get_timer, Undo::nothing, {kFd}},

    // Objects that processes share
    {SYS_semget, "semget", pass, Undo::impossible},
    {SYS_msgget, "msgget", pass, Undo::impossible},
    {SYS_mq_open, "mq_open", descriptors::make_watcher, Undo::impossible},
    {SYS_semtimedop, "semtimedop", time::pass_with_timeout, Undo::impossible},
    {SYS_mq_timedsend, "mq_timedsend", time::pass_with_timeout, Undo::impossible, {kFd}},
    {SYS_mq_timedreceive, "mq_timedreceive", time::pass_with_timeout, Undo::impossible, {kFd}},
});

constexpr CallRow kUnknownRow{-1, "", pass_blocking, Undo::unknown};
constexpr CallRow kGuardsExhaustedRow{abi::kGuardsExhaustedCall, "", memory::refuse_unguarded,
                                      Undo::nothing};

constexpr auto kRowsByNumber = [] {
    std::array<const CallRow*, 512> rows{};
    rows.fill(&kUnknownRow);
    for (const CallRow& row : kRows) rows[row.number] = &row;
    return rows;
}();

}  // namespace

const CallRow& row_of(long number) {
    if (static_cast<std::size_t>(number) < kRowsByNumber.size()) return *kRowsByNumber[number];
    return number == kGuardsExhaustedRow.number ? kGuardsExhaustedRow : kUnknownRow;
}

}  // namespace branchfuzz::runtime
