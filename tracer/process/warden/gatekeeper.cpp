#include "tracer/process/warden/gatekeeper.h"

#include <mqueue.h>
#include <sys/ioctl.h>
#include <sys/ipc.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>

#include "tracer/serve/memory_map.h"

namespace branchfuzz::warden {
namespace {

namespace fs = std::filesystem;
using abi::sys;
using IpcKind = IpcObjects::Kind;

constexpr std::array kIpcCalls{SYS_shmget,     SYS_semget,  SYS_semctl,   SYS_semop,
                               SYS_semtimedop, SYS_msgget,  SYS_msgctl,   SYS_msgsnd,
                               SYS_msgrcv,     SYS_mq_open, SYS_mq_unlink};

constexpr int kNone = -1;

/// A call that changes a file without opening it for writing, and the positions of its arguments.
struct AttributeCall {
    long number;
    int descriptor;
    int path;
    /// Where AT_SYMLINK_NOFOLLOW may be.
    int flags = kNone;
    bool follows = true;
};

// Newer than Debian 12's headers.
constexpr long kFchmodat2 = 452;
constexpr long kSetxattrat = 463;
constexpr long kRemovexattrat = 466;

constexpr std::array<AttributeCall, 21> kAttributeCalls{{
    {SYS_chmod, kNone, 0},
    {SYS_fchmod, 0, kNone},
    {SYS_fchmodat, 0, 1},
    {kFchmodat2, 0, 1, 3},
    {SYS_chown, kNone, 0},
    {SYS_fchown, 0, kNone},
    {SYS_lchown, kNone, 0, kNone, false},
    {SYS_fchownat, 0, 1, 4},
    {SYS_utime, kNone, 0},
    {SYS_utimes, kNone, 0},
    {SYS_futimesat, 0, 1},
    {SYS_utimensat, 0, 1, 3},
    {SYS_setxattr, kNone, 0},
    {SYS_fsetxattr, 0, kNone},
    {SYS_lsetxattr, kNone, 0, kNone, false},
    {kSetxattrat, 0, 1, 2},
    {SYS_removexattr, kNone, 0},
    {SYS_fremovexattr, 0, kNone},
    {SYS_lremovexattr, kNone, 0, kNone, false},
    {kRemovexattrat, 0, 1, 2},
    {SYS_truncate, kNone, 0},
}};

constexpr scmp_arg_cmp kIsTargets = is_not(5, abi::kOwnCall);

/// `action` is for the calls on IPC objects.
Filter ipc_filter(std::uint32_t action, int channel_id) {
    Filter filter;
    for (const long call : kIpcCalls) filter.add(action, call);
    for (const long call : {SYS_shmat, SYS_shmctl})
        filter.add(action, call, {is_not(0, channel_id)});
    // Keys outlast a run too, and the user's own are secrets.
    for (const long call : {SYS_add_key, SYS_request_key, SYS_keyctl})
        filter.add(SCMP_ACT_ERRNO(ENOSYS), call);
    return filter;
}

/// A message with no content but a descriptor.
class DescriptorMessage {
public:
    DescriptorMessage() {
        *reinterpret_cast<cmsghdr*>(control_.data()) = {CMSG_LEN(sizeof(int)), SOL_SOCKET,
                                                        SCM_RIGHTS};
        descriptor() = -1;
    }
    msghdr* header() { return &header_; }
    int& descriptor() { return *reinterpret_cast<int*>(&control_[CMSG_LEN(0)]); }

private:
    char byte_ = 0;
    iovec content_{&byte_, 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control_{};
    msghdr header_{nullptr, 0, &content_, 1, control_.data(), control_.size(), 0};
};

/// The caller's string at `address`, or a negative errno.
long read_string(pid_t caller, std::uint64_t address, std::string& text) {
    std::array<char, PATH_MAX> bytes{};
    const long size = serve::read_memory(caller, address, bytes.data(), bytes.size() - 1);
    text = bytes.data();
    return std::min(size, 0L);
}

}  // namespace

bool install_gates(Gates gates, int channel_id, int socket) {
    Filter filter = ipc_filter(SCMP_ACT_NOTIFY, channel_id);
    if (gates.sockets) {
        for (const long call : {SYS_bind, SYS_connect, SYS_sendmmsg})
            filter.add(SCMP_ACT_NOTIFY, call);
        filter.add(SCMP_ACT_NOTIFY, SYS_sendmsg, {kIsTargets});
        filter.add(SCMP_ACT_NOTIFY, SYS_sendto, {is_not(4, 0)});
    }
    for (const AttributeCall& call : kAttributeCalls) {
        if (gates.attributes) filter.add(SCMP_ACT_NOTIFY, call.number, {kIsTargets});
    }
    // It can do both with no system call of their own.
    if (gates.sockets || gates.attributes) filter.add(SCMP_ACT_ERRNO(ENOSYS), SYS_io_uring_setup);
    if (filter.install()) {
        const Descriptor listener(filter.listener());
        DescriptorMessage message;
        message.descriptor() = listener.get();
        return sys(SYS_sendmsg, socket, message.header(), 0, 0, 0, abi::kOwnCall) == 1;
    }

    // A process can have one listener, and some containers have taken it.
    Filter refusing = ipc_filter(SCMP_ACT_ERRNO(ENOSYS), channel_id);
    if (gates.sockets) {
        refusing.add(SCMP_ACT_ERRNO(EACCES), SYS_socket, {int_is(0, AF_UNIX)});
        refusing.add(SCMP_ACT_ERRNO(ENOSYS), SYS_io_uring_setup);
    }
    return refusing.install();
}

Gatekeeper::Gatekeeper(abi::Channel& channel, IpcObjects& objects, std::vector<std::string> own,
                       int socket)
    : channel_(channel),
      objects_(objects),
      own_(std::move(own)),
      has_own_network_(channel.control.containment.own_network) {
    DescriptorMessage message;
    if (recvmsg(socket, message.header(), MSG_CMSG_CLOEXEC) == 1)
        listener_ = Descriptor(message.descriptor());
    // libseccomp receives nothing until it has asked the kernel what it can do.
    seccomp_api_get();
    // Before the target runs, which could make any of them a link.
    std::error_code ignored;
    for (std::string& path : own_) path = fs::weakly_canonical(path, ignored);
}

void Gatekeeper::answer_one() {
    seccomp_notif call{};
    if (seccomp_notify_receive(listener_.get(), &call) != 0) return;
    const Answer answer = judge(call);
    seccomp_notif_resp response{call.id};
    if (!answer) {
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    } else if (*answer < 0) {
        response.error = static_cast<std::int32_t>(*answer);
    } else {
        response.val = *answer;
    }
    seccomp_notify_respond(listener_.get(), &response);
}

Gatekeeper::Answer Gatekeeper::judge(const seccomp_notif& call) {
    const auto& args = call.data.args;
    const auto caller = static_cast<pid_t>(call.pid);
    const auto id = static_cast<int>(args[0]);
    const auto is_removal = [&](int index) { return static_cast<int>(args[index]) == IPC_RMID; };
    switch (call.data.nr) {
        case SYS_shmget: return make_object(IpcKind::memory, call);
        case SYS_semget: return make_object(IpcKind::semaphores, call);
        case SYS_msgget: return make_object(IpcKind::messages, call);
        case SYS_shmat: return use_object(IpcKind::memory, id, false);
        case SYS_shmctl: return use_object(IpcKind::memory, id, is_removal(1));
        case SYS_semop:
        case SYS_semtimedop: return use_object(IpcKind::semaphores, id, false);
        case SYS_semctl: return use_object(IpcKind::semaphores, id, is_removal(2));
        case SYS_msgsnd:
        case SYS_msgrcv: return use_object(IpcKind::messages, id, false);
        case SYS_msgctl: return use_object(IpcKind::messages, id, is_removal(1));
        case SYS_mq_open:
        case SYS_mq_unlink: return use_queue(call);

        case SYS_bind: return judge_address(caller, args[1], args[2], true);
        case SYS_connect: return judge_address(caller, args[1], args[2]);
        case SYS_sendto: return judge_address(caller, args[4], args[5]);
        case SYS_sendmsg: return judge_messages(caller, args[1], 1);
        case SYS_sendmmsg: return judge_messages(caller, args[1], static_cast<unsigned>(args[2]));
        default: return judge_attributes(call);
    }
}

Gatekeeper::Answer Gatekeeper::make_object(IpcKind kind, const seccomp_notif& call) {
    const auto& args = call.data.args;
    channel_.control.has_ipc_objects = true;
    const std::uint64_t size = kind == IpcKind::memory       ? args[1]
                               : kind == IpcKind::semaphores ? static_cast<unsigned>(args[1])
                                                             : 0;
    return objects_.get(kind, static_cast<key_t>(args[0]), size,
                        static_cast<int>(args[kind == IpcKind::messages ? 1 : 2]));
}

Gatekeeper::Answer Gatekeeper::use_object(IpcKind kind, int id, bool removes) {
    if (removes && id == abi::kAllIpcObjects) {
        objects_.remove_all();
        channel_.control.has_ipc_objects = false;
        return 0;
    }
    if (!objects_.has(kind, id)) return -EINVAL;
    if (removes) objects_.note_removal(kind, id);
    return std::nullopt;
}

Gatekeeper::Answer Gatekeeper::use_queue(const seccomp_notif& call) {
    const auto& args = call.data.args;
    const auto caller = static_cast<pid_t>(call.pid);
    std::string name;
    if (const long error = read_string(caller, args[0], name); error != 0) return error;
    if (call.data.nr == SYS_mq_unlink) return objects_.unlink_queue(name);

    mq_attr attributes{};
    if (args[3] != 0 && serve::read_memory(caller, args[3], &attributes, sizeof attributes) < 0)
        return -EFAULT;
    channel_.control.has_ipc_objects = true;
    const Descriptor queue(static_cast<int>(objects_.open_queue(
        name, static_cast<int>(args[1]), args[2], args[3] != 0 ? &attributes : nullptr)));
    if (!queue) return queue.get();
    const seccomp_notif_addfd gift{
        .id = call.id, .srcfd = static_cast<std::uint32_t>(queue.get()), .newfd_flags = O_CLOEXEC};
    return sys(SYS_ioctl, listener_.get(), SECCOMP_IOCTL_NOTIF_ADDFD, &gift);
}

Gatekeeper::Answer Gatekeeper::judge_messages(pid_t caller, std::uint64_t headers,
                                              std::uint64_t count) {
    for (std::uint64_t i = 0; i < std::min<std::uint64_t>(count, UIO_MAXIOV); ++i) {
        msghdr header{};
        const long read =
            serve::read_memory(caller, headers + (i * sizeof(mmsghdr)), &header, sizeof header);
        if (read < 0) return read;
        if (const Answer answer =
                judge_address(caller, abi::to_word(header.msg_name), header.msg_namelen))
            return answer;
    }
    return std::nullopt;
}

Gatekeeper::Answer Gatekeeper::judge_address(pid_t caller, std::uint64_t address,
                                             std::uint64_t size, bool binds) {
    constexpr std::size_t kNameStart = offsetof(sockaddr_un, sun_path);
    sockaddr_un given{};
    size = std::min<std::size_t>(static_cast<socklen_t>(size), sizeof given);
    if (address == 0 || size <= kNameStart) return std::nullopt;
    if (const long read = serve::read_memory(caller, address, &given, size); read < 0) return read;
    if (given.sun_family != AF_UNIX) return std::nullopt;
    const std::string name(+given.sun_path, size - kNameStart);
    if (name.front() != '\0')
        return binds ? std::nullopt
                     : judge_path(caller, AT_FDCWD, name.substr(0, name.find('\0')), true);
    if (binds) bound_names_.insert(name);
    return has_own_network_ || bound_names_.contains(name) ? Answer() : -EACCES;
}

Gatekeeper::Answer Gatekeeper::judge_attributes(const seccomp_notif& call) const {
    const auto& args = call.data.args;
    const auto caller = static_cast<pid_t>(call.pid);
    const AttributeCall& form =
        *std::ranges::find(kAttributeCalls, call.data.nr, &AttributeCall::number);
    std::string path;
    if (form.path != kNone && args[form.path] != 0) {
        if (const long error = read_string(caller, args[form.path], path); error != 0) return error;
    }
    const bool follows =
        form.follows && (form.flags == kNone || (args[form.flags] & AT_SYMLINK_NOFOLLOW) == 0);
    return judge_path(caller,
                      form.descriptor != kNone ? static_cast<int>(args[form.descriptor]) : AT_FDCWD,
                      path, follows);
}

/// An empty `path` is `folder` itself, which may be any open file.
Gatekeeper::Answer Gatekeeper::judge_path(pid_t caller, int folder, const std::string& path,
                                          bool follows) const {
    const std::string process = "/proc/" + std::to_string(caller);
    fs::path named = process + (folder == AT_FDCWD ? "/cwd" : "/fd/" + std::to_string(folder));
    if (!path.empty()) named /= path;
    // These would mean this process.
    for (const auto& [own, callers] : {std::pair<std::string_view, const char*>{"/proc/self/", "/"},
                                       {"/proc/thread-self/", "/"},
                                       {"/dev/fd/", "/fd/"}}) {
        if (path.starts_with(own)) named = process + callers + path.substr(own.size());
    }
    std::error_code error;
    const fs::path file =
        follows || path.empty()
            ? fs::canonical(named, error)
            : (fs::canonical(named.parent_path(), error) / named.filename()).lexically_normal();
    // The kernel has the right answer for what is missing, and a file with no name is nobody
    // else's.
    if (error) return error == std::errc::permission_denied ? -EACCES : Answer();
    // The user's files are mounted read-only in the target's own /tmp.
    struct statvfs mount{};
    const bool is_read_only = statvfs(file.c_str(), &mount) == 0 && (mount.f_flag & ST_RDONLY) != 0;
    const bool is_own = std::ranges::any_of(
        own_, [&](const fs::path& own) { return *file.lexically_relative(own).begin() != ".."; });
    return is_own && !is_read_only ? Answer() : -EACCES;
}

}  // namespace branchfuzz::warden
