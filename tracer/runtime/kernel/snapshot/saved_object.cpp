#include "tracer/runtime/kernel/snapshot/saved_object.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <termios.h>
#include <unistd.h>

#include "tracer/runtime/kernel/descriptors/tick_file.h"
#include "tracer/runtime/kernel/snapshot/fd_info.h"
#include "tracer/serve/endpoint.h"

namespace branchfuzz::runtime {
namespace {

using Way = SavedObject::Way;
using Ends = SavedObject::Ends;

constexpr int kUsualPipeSize = 64 << 10;

bool keep(const std::optional<Bytes>& found, Bytes& content) {
    content = found.value_or(Bytes{});
    return found.has_value();
}

/// With no end to read from, only the size of the content can be told, and matters.
std::optional<Bytes> drain_pipe(Arena& arena, Ends ends) {
    int size = 0;
    sys(SYS_ioctl, std::max(ends[0], ends[1]), FIONREAD, &size);
    const std::span<std::uint8_t> content = arena.make_array<std::uint8_t>(size);
    if (ends[0] >= 0 && !content.empty()) sys(SYS_read, ends[0], content.data(), content.size());
    return std::cmp_equal(content.size(), size) ? std::optional<Bytes>(content) : std::nullopt;
}

/// Each message follows its size. Nothing if one carries descriptors, or the socket has an error.
std::optional<Bytes> drain_socket(Arena& arena, int fd) {
    if (fd < 0 || poll_now(fd, POLLIN) == 0) return Bytes{};
    if ((poll_now(fd, 0) & POLLERR) != 0) return std::nullopt;
    constexpr std::size_t kRoom = 1 << 20;
    const std::span<std::uint8_t> room = arena.make_array<std::uint8_t>(kRoom);
    const bool is_at_end = (poll_now(fd, POLLRDHUP) & POLLRDHUP) != 0;
    for (std::size_t used = 0; used + sizeof(long) < room.size();) {
        iovec part{&room[used + sizeof(long)], room.size() - used - sizeof(long)};
        msghdr message{.msg_iov = &part, .msg_iovlen = 1};
        const long size = sys(SYS_recvmsg, fd, &message, MSG_DONTWAIT);
        if (size == -EAGAIN || (size == 0 && is_at_end)) return room.first(used);
        if (size < 0 || (message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) != 0) break;
        std::memcpy(&room[used], &size, sizeof size);
        used += sizeof size + size;
    }
    return std::nullopt;
}

/// At the other end of a FIFO, a terminal or a socket pair, a run could tell that the server has
/// this one open.
bool has_other_end(int fd) {
    struct stat status{};
    termios terminal{};
    sockaddr_un peer{};
    socklen_t size = sizeof peer;
    sys(SYS_fstat, fd, &status);
    return S_ISFIFO(status.st_mode) || sys(SYS_ioctl, fd, TCGETS, &terminal) == 0 ||
           (sys(SYS_getpeername, fd, &peer, &size) == 0 && size == sizeof peer.sun_family);
}

void empty_port(int fd) {
    while ((poll_now(fd, POLLIN) & POLLIN) != 0) {
        if (serve::File(sys(SYS_accept, fd, nullptr, nullptr))) continue;
        if (sys(SYS_recvfrom, fd, nullptr, 0, MSG_DONTWAIT, nullptr, nullptr) < 0) break;
    }
    // That clears an error which the run has left.
    serve::socket_option(fd, SO_ERROR);
}

void send_all(int fd, Bytes messages) {
    for (long size = 0; !messages.empty(); messages = messages.subspan(sizeof size + size)) {
        std::memcpy(&size, messages.data(), sizeof size);
        sys(SYS_sendto, fd, messages.data() + sizeof size, size, MSG_DONTWAIT, nullptr, 0);
    }
}

}  // namespace

bool SavedObject::save(Arena& arena, Ends ends) {
    const int fd = std::max(ends[0], ends[1]);
    switch (way) {
        case Way::nameless:
            return keep(read_content(arena, serve::File(link_to(fd).c_str()).fd()), content[0]);
        case Way::pipe:
            mode = static_cast<int>(sys(SYS_fcntl, fd, F_GETPIPE_SZ));
            return keep(drain_pipe(arena, ends), content[0]);
        case Way::sockets: {
            // A datagram socket lets go of a peer that it has found closed.
            sockaddr_un peer{};
            socklen_t size = sizeof peer;
            if (sys(SYS_getpeername, fd, &peer, &size) != 0) return false;
            size = sizeof mode;
            sys(SYS_getsockopt, fd, SOL_SOCKET, SO_TYPE, &mode, &size);
            return keep(drain_socket(arena, ends[0]), content[0]) &&
                   keep(drain_socket(arena, ends[1]), content[1]);
        }
        case Way::tick_file:
            for_each_info(fd, "ticks:", [&](InfoLine line) {
                position = static_cast<std::int64_t>(line.number(0));
            });
            return true;
        case Way::event:
            for_each_info(fd, "eventfd-count:", [&](InfoLine line) {
                position = static_cast<std::int64_t>(line.number(0, 16));
            });
            return true;
        case Way::poll_set: {
            const auto saved = save_watches(arena, fd);
            watches = saved.value_or(watches);
            return saved.has_value();
        }
        case Way::unknown: return is_foreign || !has_other_end(fd);
        case Way::port: return poll_now(fd, POLLIN) == 0;
        default: return true;
    }
}

Ends SavedObject::make() const {
    Ends ends{-1, -1};
    switch (way) {
        case Way::private_file:
            ends[0] = static_cast<int>(sys(SYS_open, path, mode));
            if (position > 0) sys(SYS_lseek, ends[0], position, SEEK_SET);
            break;
        case Way::pipe:
            sys(SYS_pipe2, ends.data(), 0);
            if (mode != kUsualPipeSize) sys(SYS_fcntl, ends[0], F_SETPIPE_SZ, mode);
            if (!content[0].empty()) sys(SYS_write, ends[1], content[0].data(), content[0].size());
            break;
        case Way::sockets:
            sys(SYS_socketpair, AF_UNIX, mode, 0, ends.data());
            send_all(ends[1], content[0]);
            send_all(ends[0], content[1]);
            break;
        case Way::event:
            ends[0] = static_cast<int>(sys(SYS_eventfd2, 0, mode));
            if (position != 0) sys(SYS_write, ends[0], &position, sizeof position);
            break;
        case Way::tick_file:
            ends[0] = static_cast<int>(tick_file::make(0));
            if (position != 0) tick_file::add(ends[0], position);
            break;
        default: ends[0] = static_cast<int>(sys(SYS_epoll_create1, 0)); break;
    }
    return ends;
}

void SavedObject::rewind(int fd) const {
    if (way == Way::port) return empty_port(fd);
    if (position >= 0) sys(SYS_lseek, fd, position, SEEK_SET);
    if (way != Way::nameless) return;
    const serve::File file(link_to(fd).c_str(), O_RDWR);
    if (!has_content(file.fd(), content[0])) write_content(file.fd(), content[0]);
}

}  // namespace branchfuzz::runtime
