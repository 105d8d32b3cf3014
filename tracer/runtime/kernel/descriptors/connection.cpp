#include "tracer/runtime/kernel/descriptors/connection.h"

#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/snapshot/fd_info.h"
#include "tracer/serve/endpoint.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

/// Those that an accepted socket has from its listener, or a client's from before it connects.
constexpr std::array<std::pair<int, int>, 7> kInheritedOptions{{{SOL_SOCKET, SO_RCVTIMEO},
                                                                {SOL_SOCKET, SO_SNDTIMEO},
                                                                {SOL_SOCKET, SO_KEEPALIVE},
                                                                {SOL_SOCKET, SO_REUSEADDR},
                                                                {SOL_SOCKET, SO_LINGER},
                                                                {SOL_SOCKET, SO_PASSCRED},
                                                                {IPPROTO_TCP, TCP_NODELAY}}};

/// Keeps it where the guest neither finds it nor needs the number. It outlasts an execve.
void keep_far_end(Kernel& kernel, const serve::File& socket) {
    constexpr rlim_t kHighest = 2040;
    constexpr rlim_t kRoom = 8;
    Descriptors& table = kernel.descriptors();
    long lowest = table.own_start();
    if (rlimit limit{}; lowest == INT_MAX && sys(SYS_getrlimit, RLIMIT_NOFILE, &limit) == 0)
        lowest = static_cast<long>(std::min(limit.rlim_cur - kRoom, kHighest));
    const long fd = socket ? sys(SYS_fcntl, socket.fd(), F_DUPFD, lowest) : socket.fd();
    if (fd < 0) {
        serve::refuse(kernel.channel(), {"cannot make our end of the socket of --socket: ",
                                         serve::error_text(fd), ".\nRaise `ulimit -n`."});
    }
    table.set_far_end(static_cast<int>(fd));
}

/// Puts `with` in the place of `fd`, also in the poll sets that watch it.
void put_in_place(const Descriptors& table, int fd, int with) {
    struct Watcher {
        int set;
        epoll_event event;
    };
    Table<Watcher, 16> watchers;
    for (int set = 0; set < table.end(); ++set) {
        if (table.peek(set).kind != Descriptor::Kind::poll_set) continue;
        for_each_info(set, "tfd:", [&](InfoLine line) {
            if (std::cmp_not_equal(line.number(0), fd) || watchers.is_full()) return;
            epoll_event& event = watchers.add({set}).event;
            event.events = line.number(1, 16);
            event.data.u64 = line.number(1, 16);
        });
    }
    sys(SYS_fcntl, with, F_SETFL, sys(SYS_fcntl, fd, F_GETFL));
    sys(SYS_dup3, with, fd, sys(SYS_fcntl, fd, F_GETFD) == FD_CLOEXEC ? O_CLOEXEC : 0);
    for (Watcher& watcher : watchers)
        sys(SYS_epoll_ctl, watcher.set, EPOLL_CTL_ADD, fd, &watcher.event);
}

}  // namespace

bool Connection::is_on(Kernel& kernel, int fd) const {
    if (stage_ != Stage::open) return false;
    const Descriptor& descriptor = kernel.descriptors().examine(fd);
    if (descriptor.kind != Descriptor::Kind::socket) return false;
    // One that has come through an execve or a message has no mark.
    return is_stream()
               ? descriptor.object == Descriptor::kConnection || descriptor.identity == identity_
               : descriptor.object == Descriptor::kEndpoint;
}

long Connection::reach(Kernel& kernel, const abi::SocketName& destination) {
    const serve::File socket = serve::dial(destination);
    if (!socket) return socket.fd();
    own_ = destination;
    if (!is_stream()) {
        keep_far_end(kernel, socket);
        stage_ = Stage::open;
        return 0;
    }
    // TCP_DEFER_ACCEPT waits for a byte. A reset would take the connection back.
    const linger orderly{};
    sys(SYS_setsockopt, socket.fd(), SOL_SOCKET, SO_LINGER, &orderly, sizeof orderly);
    sys(SYS_sendto, socket.fd(), "", 1, MSG_NOSIGNAL, nullptr, 0);
    stage_ = Stage::knocked;
    return 0;
}

void Connection::note_accepted(Kernel& kernel, int fd) {
    if (stage_ != Stage::knocked) return;
    const abi::SocketName name = serve::own_name(fd);
    if (name.type != own_.type || !serve::is_endpoint(kernel.channel().settings.endpoint, name))
        return;
    own_ = name;
    peer_ = serve::peer_name(fd);
    replace(kernel, fd);
}

std::optional<long> Connection::note_dialled(Kernel& kernel, int fd, const abi::SocketName& name) {
    const abi::Endpoint& endpoint = kernel.channel().settings.endpoint;
    if (stage_ != Stage::unopened || !serve::is_endpoint(endpoint, name)) return std::nullopt;
    if (!endpoint.is_dialled) {
        if (abi::SocketName& first = kernel.channel().control.dialled; first.size == 0)
            first = name;
        return std::nullopt;
    }
    own_ = peer_ = name;
    if (!is_stream()) {
        keep_far_end(kernel, serve::listen_at(name));
        kernel.descriptors().examine(fd).object = Descriptor::kEndpoint;
        stage_ = Stage::open;
        return std::nullopt;
    }
    constexpr std::uint16_t kClientPort = 50'000;
    if (own_.is_internet()) {
        own_.as<sockaddr_in>().sin_port = htons(kClientPort);
    } else {
        own_.size = sizeof(sa_family_t);
    }
    replace(kernel, fd);
    return own_.is_internet() && is_nonblocking(fd) ? -EINPROGRESS : 0;
}

void Connection::replace(Kernel& kernel, int fd) {
    for (const auto& [level, name] : kInheritedOptions) {
        Option option{level, name, sizeof option.value};
        if (sys(SYS_getsockopt, fd, level, name, option.value.data(), &option.size) == 0)
            remember(option);
    }
    std::array<int, 2> ends{};
    const long result = sys(SYS_socketpair, AF_UNIX, own_.type, 0, ends.data());
    const serve::File guests_end(result == 0 ? ends[0] : result);
    renew(kernel, guests_end.fd(), serve::File(result == 0 ? ends[1] : result));

    Descriptors& table = kernel.descriptors();
    put_in_place(table, fd, guests_end.fd());
    table.set(fd, {.kind = Descriptor::Kind::socket,
                   .object = Descriptor::kConnection,
                   .milestone = kernel.run().processes.milestone(),
                   .identity = identity_});
    stage_ = Stage::open;
}

void Connection::renew(Kernel& kernel, int guests_end, serve::File far_end) {
    keep_far_end(kernel, far_end);
    struct stat status{};
    sys(SYS_fstat, guests_end, &status);
    identity_ = FileIdentity::of(status);
    if (own_.is_internet()) return;
    for (const Option& option : options_)
        sys(SYS_setsockopt, guests_end, option.level, option.name, &option.value, option.size);
}

void Connection::remember(const Option& option) {
    options_.erase_if(
        [&](const Option& old) { return old.level == option.level && old.name == option.name; });
    if (!options_.is_full()) options_.add(option);
}

long Connection::get_option(int fd, int level, int name, void* value, socklen_t* size) const {
    if (!own_.is_internet()) return sys(SYS_getsockopt, fd, level, name, value, size);
    for (const Option& option : options_) {
        if (option.level != level || option.name != name) continue;
        *size = std::min(*size, option.size);
        std::memcpy(value, option.value.data(), *size);
        return 0;
    }
    if (level == SOL_SOCKET && (name == SO_ERROR || name == SO_TYPE))
        return sys(SYS_getsockopt, fd, level, name, value, size);
    const serve::File unset(sys(SYS_socket, own_.family(), own_.type, 0));
    const long result = sys(SYS_getsockopt, unset.fd(), level, name, value, size);
    if (result == 0 && level == IPPROTO_TCP && name == TCP_INFO && *size != 0)
        static_cast<tcp_info*>(value)->tcpi_state = TCP_ESTABLISHED;
    return result;
}

long Connection::set_option(int fd, int level, int name, const void* value, socklen_t size) {
    if (!own_.is_internet()) {
        if (const long result = sys(SYS_setsockopt, fd, level, name, value, size); result != 0)
            return result;
    } else if (level == IPPROTO_TCP && name == TCP_ULP) {
        // The guest then does its TLS itself.
        return -ENOENT;
    }
    Option option{level, name, std::min<socklen_t>(size, sizeof option.value)};
    std::memcpy(option.value.data(), value, option.size);
    remember(option);
    return 0;
}

}  // namespace branchfuzz::runtime
