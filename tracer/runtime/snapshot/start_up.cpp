#include "tracer/runtime/snapshot/start_up.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "tracer/runtime/snapshot/call_effects.h"
#include "tracer/runtime/snapshot/descriptors.h"

namespace branchfuzz::runtime {
namespace {

using PathStart = std::array<char, 64>;

std::string_view read_start(Address path, PathStart& storage) {
    guarded_copy(storage.data(), reinterpret_cast<void*>(path), storage.size() - 1);
    return storage.data();
}

bool is_input(const Runtime& runtime, const struct stat& file) {
    struct stat input{};
    sys(SYS_stat, runtime.input_path.c_str(), &input);
    return file.st_ino == input.st_ino && file.st_dev == input.st_dev;
}

bool is_input(const Runtime& runtime, std::uint64_t fd) {
    struct stat file{};
    return sys(SYS_fstat, fd, &file) == 0 && is_input(runtime, file);
}

bool can_share_path_call(const Runtime& runtime, const Syscall& call, bool opens) {
    const PathArguments arguments = path_arguments_of(call);
    PathStart storage{};
    const std::string_view path = read_start(arguments.path, storage);
    // What is there is the server's.
    if (path.starts_with("/proc/self") || path.starts_with("/proc/thread-self") ||
        shows_descriptors(arguments.path)) {
        return false;
    }
    struct stat file{};
    const bool exists =
        sys(SYS_newfstatat, arguments.folder, arguments.path, &file, AT_EMPTY_PATH) == 0;
    if (exists && is_input(runtime, file)) return false;
    return !opens || path == "/dev/null" || (!arguments.may_write && !S_ISFIFO(file.st_mode));
}

bool can_share_memory_call(const Runtime& runtime, const Syscall& call) {
    const auto& args = call.args;
    // A snapshot cannot copy a guard page that is inside a mapping.
    if (call.number == SYS_madvise)
        return args[2] != MADV_DONTFORK && args[2] != MADV_WIPEONFORK &&
               args[2] != abi::kInstallGuard;
    if (call.number != SYS_mmap) return true;
    if ((args[3] & MAP_ANONYMOUS) != 0) return (args[3] & MAP_SHARED) == 0;
    return !is_input(runtime, args[4]);
}

/// The C library looks for a name service cache, which is seldom there.
bool will_fail_to_connect(const Syscall& call) {
    sockaddr_un address{};
    read_guest(call.args[1], &address, std::min<std::size_t>(call.args[2], sizeof address - 1));
    return address.sun_family == AF_UNIX && address.sun_path[0] == '/' &&
           sys(SYS_access, +address.sun_path, F_OK) != 0;
}

}  // namespace

bool can_share(const Runtime& runtime, const Syscall& call) {
    // Each run is to have times and random numbers of its own.
    if (!runtime.repeatable) return false;
    const std::uint64_t first = call.args[0];
    switch (effect_of(call)) {
        case Effect::none:
            return call.number != SYS_futex || (call.args[1] & FUTEX_CMD_MASK) == FUTEX_WAKE;
        case Effect::inherited:
        case Effect::asks_descriptor:
        case Effect::changes_signal_action:
        case Effect::changes_umask: return true;
        // The server rewinds the input through its own standard input.
        case Effect::changes_descriptor:
            return call.number != SYS_close || !is_input(runtime, first);
        case Effect::makes_descriptor:
            return call.number == SYS_socket ? first == AF_UNIX : !is_input(runtime, first);
        case Effect::reads_descriptor: return !is_input(runtime, first);
        case Effect::writes_descriptor:
            if (call.number == SYS_connect) return will_fail_to_connect(call);
            return call.number != SYS_sendfile &&
                   Descriptors::is_null_device(static_cast<int>(first));
        case Effect::examines_path: return can_share_path_call(runtime, call, false);
        case Effect::opens: return can_share_path_call(runtime, call, true);
        case Effect::changes_memory: return can_share_memory_call(runtime, call);
        // The new program is the one to take a snapshot of.
        default: return call.number == SYS_execve;
    }
}

bool shows_descriptors(Address path) {
    PathStart storage{};
    const std::string_view start = read_start(path, storage);
    return (start.starts_with("/proc/") || start.starts_with("/dev/")) &&
           (start.ends_with("/fd") || start.ends_with("/fd/") || start.ends_with("/fdinfo"));
}

}  // namespace branchfuzz::runtime
