#include "tracer/runtime/guest/path_calls.h"

#include <cerrno>
#include <climits>
#include <cstring>

namespace branchfuzz::runtime {
namespace {

bool is_open(long number) {
    return number == SYS_open || number == SYS_openat || number == SYS_openat2;
}

long answer_readlink(std::string_view target, Address buffer, std::uint64_t capacity) {
    if (static_cast<int>(capacity) <= 0) return -EINVAL;
    const std::size_t size = std::min<std::size_t>(target.size(), static_cast<int>(capacity));
    return write_guest(buffer, target.begin(), size) ? static_cast<long>(size) : -EFAULT;
}

/// A call that looks at the link itself gets the runtime's link, which is just as good.
bool follows_links(const Syscall& call) {
    if (call.number == SYS_newfstatat) return (call.args[3] & AT_SYMLINK_NOFOLLOW) == 0;
    if (call.number == SYS_statx) return (call.args[2] & AT_SYMLINK_NOFOLLOW) == 0;
    return true;
}

}  // namespace

long do_path_call(Runtime& runtime, Syscall call, std::size_t path_index) {
    // The paths of interest are short, and the kernel reports any fault itself.
    std::array<char, 256> start{};
    guarded_copy(start.data(), reinterpret_cast<void*>(call.args[path_index]), start.size() - 1);
    const std::string_view path = start.data();

    if (names_own_program(path) && follows_links(call)) {
        if (call.number == SYS_readlink || call.number == SYS_readlinkat) {
            return answer_readlink(runtime.program.view(), call.args[path_index + 1],
                                   call.args[path_index + 2]);
        }
        call.args[path_index] = abi::to_word(runtime.program.c_str());
    }
    if (is_open(call.number)) {
        if (runtime.repeatable) runtime.entropy.note_open(path);
        if (path == runtime.input_path.view()) runtime.channel.control.run.input_touched = true;
    }
    return guest_syscall(&call);
}

long read_guest_path(Address address, abi::Path& path) {
    std::array<char, PATH_MAX> text{};
    const std::size_t readable =
        text.size() - guarded_copy(text.data(), reinterpret_cast<void*>(address), text.size());
    const std::size_t length = strnlen(text.data(), readable);
    if (length == readable) return readable == text.size() ? -ENAMETOOLONG : -EFAULT;
    path.assign({text.data(), length});
    return 0;
}

bool read_link(const char* link, abi::Path& target) {
    std::array<char, PATH_MAX> text{};
    const long size = sys(SYS_readlink, link, text.data(), text.size());
    return size > 0 && target.assign({text.data(), static_cast<std::size_t>(size)});
}

bool names_own_program(std::string_view path) {
    constexpr std::string_view kProc = "/proc/";
    constexpr std::string_view kExe = "/exe";
    if (!path.starts_with(kProc)) return false;
    path.remove_prefix(kProc.size());
    if (!path.ends_with(kExe)) return false;
    path.remove_suffix(kExe.size());
    return path == "self" || path == "thread-self" || path == serve::Digits(sys(SYS_getpid)).view();
}

}  // namespace branchfuzz::runtime
