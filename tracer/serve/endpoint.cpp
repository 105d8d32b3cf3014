#include "tracer/serve/endpoint.h"

#include <netinet/tcp.h>
#include <poll.h>

#include "tracer/serve/refuse.h"

namespace branchfuzz::serve {
namespace {

using abi::SocketName;
using Kind = abi::Endpoint::Kind;

constexpr std::size_t kPathStart = offsetof(sockaddr_un, sun_path);

SocketName name_by(long call, int fd) {
    SocketName name{.size = sizeof(sockaddr_storage), .type = socket_option(fd, SO_TYPE)};
    return sys(call, fd, &name.address, &name.size) == 0 ? name : SocketName{};
}

/// With `@` for the NUL of an abstract name.
abi::Text<128> unix_name(const SocketName& name) {
    const std::size_t size = std::clamp<std::size_t>(name.size, kPathStart, sizeof(sockaddr_un));
    std::string_view path(name.as<sockaddr_un>().sun_path, size - kPathStart);
    abi::Text<128> text;
    if (path.starts_with('\0')) {
        text.assign("@");
        path.remove_prefix(1);
    }
    text.append(path.substr(0, path.find('\0')));
    return text;
}

bool is_same_file(const char* first, const char* second) {
    std::array<struct stat, 2> files{};
    return sys(SYS_stat, first, files.data()) == 0 && sys(SYS_stat, second, &files[1]) == 0 &&
           files[0].st_dev == files[1].st_dev && files[0].st_ino == files[1].st_ino;
}

template <typename T>
void set_option(const File& socket, int level, int name, const T& value) {
    sys(SYS_setsockopt, socket.fd(), level, name, &value, sizeof value);
}

File make_socket(const SocketName& name) {
    File socket(sys(SYS_socket, name.family(), name.type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
    if (name.is_internet() && name.type == SOCK_STREAM) {
        set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
        // Or what is left of the connection would keep its ports from the next run.
        set_option(socket, SOL_SOCKET, SO_LINGER, linger{1, 0});
    }
    return socket;
}

[[noreturn]] void refuse_for_good(abi::Channel& channel,
                                  std::initializer_list<std::string_view> message) {
    channel.control.is_final = true;
    refuse(channel, message);
}

}  // namespace

int socket_option(int fd, int name) {
    int value = 0;
    socklen_t size = sizeof value;
    sys(SYS_getsockopt, fd, SOL_SOCKET, name, &value, &size);
    return value;
}

int queued_bytes(int fd, unsigned long request) {
    int size = 0;
    return sys(SYS_ioctl, fd, request, &size) == 0 ? size : 0;
}

SocketName own_name(int fd) {
    return name_by(SYS_getsockname, fd);
}

SocketName peer_name(int fd) {
    return name_by(SYS_getpeername, fd);
}

std::optional<SocketName> listening_name(int fd) {
    const SocketName name = own_name(fd);
    const bool is_bound = name.family() == AF_UNIX ? name.size > kPathStart : name.port() != 0;
    const bool listens = name.type == SOCK_DGRAM
                             ? peer_name(fd).size == 0
                             : name.type != SOCK_RAW && socket_option(fd, SO_ACCEPTCONN) != 0;
    return is_bound && listens ? std::optional(name) : std::nullopt;
}

bool is_endpoint(const abi::Endpoint& endpoint, const SocketName& name) {
    if (endpoint.kind != Kind::local) {
        return endpoint && name.port() == endpoint.port &&
               name.type == (endpoint.kind == Kind::tcp ? SOCK_STREAM : SOCK_DGRAM);
    }
    if (name.family() != AF_UNIX) return false;
    const abi::Text<128> given = unix_name(name);
    return given.view() == endpoint.name.view() ||
           is_same_file(given.c_str(), endpoint.name.c_str());
}

abi::Path endpoint_path(const abi::Channel& channel) {
    const std::string_view name = channel.settings.endpoint.name.view();
    abi::Path path{};
    if (name.empty() || name.starts_with('@')) return path;
    if (!name.starts_with('/')) {
        const std::string_view folder = channel.launch.working_folder.view();
        path.assign(folder == abi::kScratchMarker ? channel.settings.scratch_folder.view()
                                                  : folder);
        path.append("/");
    }
    path.append(name);
    return path;
}

abi::Text<128> option_for(const SocketName& name) {
    abi::Text<128> text;
    text.assign(!name.is_internet() ? "unix:" : name.type == SOCK_DGRAM ? "udp:" : "tcp:");
    text.append(name.is_internet() ? Digits(name.port()).view() : unix_name(name).view());
    return text;
}

SocketName destination_of(const abi::Channel& channel, SocketName name) {
    if (in_addr& address = name.as<sockaddr_in>().sin_addr;
        name.family() == AF_INET && address.s_addr == INADDR_ANY) {
        address.s_addr = htonl(INADDR_LOOPBACK);
    }
    if (in6_addr& address = name.as<sockaddr_in6>().sin6_addr;
        name.family() == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&address)) {
        address.s6_addr[sizeof address - 1] = 1;
    }
    // A daemon leaves the folder from which its socket's name starts.
    if (const abi::Path path = endpoint_path(channel);
        !path.empty() && path.view().size() < sizeof sockaddr_un::sun_path) {
        name.size = kPathStart + 1 + path.view().size();
        std::memcpy(name.as<sockaddr_un>().sun_path, path.c_str(), name.size - kPathStart);
    }
    return name;
}

File dial(const SocketName& destination) {
    constexpr std::uint16_t kOwnPort = 50'000;
    File socket = make_socket(destination);
    SocketName own = destination;
    if (own.is_internet()) {
        own.as<sockaddr_in>().sin_port = htons(kOwnPort + (own.port() == kOwnPort ? 1 : 0));
    } else {
        // Replies need a name to go to.
        constexpr std::string_view kOwnName("\0branchfuzz", 11);
        own.size = kPathStart + kOwnName.copy(own.as<sockaddr_un>().sun_path, kOwnName.size());
    }
    if (own.is_internet() || own.type == SOCK_DGRAM)
        sys(SYS_bind, socket.fd(), &own.address, own.size);
    if (own.type == SOCK_DGRAM) return socket;

    long result = sys(SYS_connect, socket.fd(), &destination.address, destination.size);
    if (result == -EINPROGRESS) {
        constexpr int kMilliseconds = 1000;
        pollfd connected{socket.fd(), POLLOUT, 0};
        while (sys(SYS_poll, &connected, 1, kMilliseconds) == -EINTR) {
        }
        result = connected.revents != 0 ? -socket_option(socket.fd(), SO_ERROR) : -ETIMEDOUT;
    }
    return result == 0 ? std::move(socket) : File(result);
}

File listen_at(const SocketName& name) {
    File socket = make_socket(name);
    const long result = sys(SYS_bind, socket.fd(), &name.address, name.size);
    sys(SYS_listen, socket.fd(), 1);
    return result == 0 ? std::move(socket) : File(result);
}

void ListenerList::add(const SocketName& name) {
    abi::Text<128> option = option_for(name);
    if (first_.empty()) first_ = option;
    option.append(",");
    if (all_.view().find(option.view()) != std::string_view::npos) return;
    all_.append(" ");
    all_.append(option.view());
}

void ListenerList::refuse_wrong_endpoint(abi::Channel& channel) const {
    const std::string_view program = channel.launch.program.view();
    if (empty()) {
        refuse_for_good(channel, {program,
                                  " waits, and has neither listened on the socket of --socket nor "
                                  "connected to it.\nCheck its arguments; --stderr FILE shows what "
                                  "it printed. If it is slow to start, raise -t."});
    }
    refuse_for_good(channel,
                    {program, " listens on", all_.view(),
                     " and not on the socket of --socket.\nGive --socket ", first_.view()});
}

void ListenerList::refuse_without_endpoint(abi::Channel& channel) const {
    refuse_for_good(channel, {channel.launch.program.view(), " waits for a client on", all_.view(),
                              " and has not used its input.\nAdd --socket ", first_.view()});
}

}  // namespace branchfuzz::serve
