#include "tracer/runtime/kernel/descriptors/socket_calls.h"

#include <sys/socket.h>

#include "tracer/runtime/kernel/descriptors/descriptor_calls.h"
#include "tracer/runtime/kernel/descriptors/transfer_calls.h"
#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/kernel.h"
#include "tracer/serve/endpoint.h"

namespace branchfuzz::runtime::sockets {
namespace {

using descriptors::transfer_all;

using serve::socket_option;

/// Null unless the call's descriptor stands for a TCP or Unix connection with us.
Connection* connection_in(const Call& call) {
    Connection& connection = call.kernel.run().connection;
    return connection.is_faked_on(call.kernel, call.fd()) ? &connection : nullptr;
}

/// Empty if it cannot be read. It has no type.
abi::SocketName read_name(Address address, std::uint64_t size) {
    abi::SocketName name{.size = static_cast<socklen_t>(size)};
    return name.size <= sizeof name.address && read_guest(address, &name.address, name.size)
               ? name
               : abi::SocketName{};
}

std::optional<long> note_dialled(Call& call, abi::SocketName name) {
    Connection& connection = call.kernel.run().connection;
    if (!call.kernel.channel().settings.endpoint || name.size == 0 ||
        connection.stage() != Connection::Stage::unopened)
        return std::nullopt;
    name.type = socket_option(call.fd(), SO_TYPE);
    if (call.number != SYS_connect && name.type != SOCK_DGRAM) return std::nullopt;
    return connection.note_dialled(call.kernel, call.fd(), name);
}

long send_message(Call& call, msghdr message, Buffers& buffers, std::uint64_t flags) {
    if (buffers.error() != 0) return pass(call);
    // TCP pays no heed to an address.
    if (const Connection* connection = message.msg_name != nullptr ? connection_in(call) : nullptr;
        connection != nullptr && connection->own_name().is_internet())
        message.msg_namelen = 0;
    const abi::SocketName name =
        message.msg_name != nullptr ? read_name(abi::to_word(message.msg_name), message.msg_namelen)
                                    : abi::SocketName{};
    note_dialled(call, name);
    // The gatekeeper is there for the names of Unix sockets, and to ask it takes two switches.
    const bool is_harmless =
        message.msg_name == nullptr || message.msg_namelen == 0 || name.is_internet();
    const auto attempt = [&](Buffers& rest) {
        message.msg_iov = rest.parts().data();
        message.msg_iovlen = rest.parts().size();
        if (call.thread.wait.progress != 0) message.msg_controllen = 0;
        return sys(SYS_sendmsg, call.fd(), &message, flags | MSG_DONTWAIT, 0, 0,
                   is_harmless ? abi::kOwnCall : 0);
    };
    return (flags & MSG_DONTWAIT) != 0 ? attempt(buffers)
                                       : transfer_all(call, buffers, POLLOUT, attempt);
}

/// Makes a call that receives, whose flags are argument `index`.
long receive(Call& call, std::size_t index) {
    const std::uint64_t flags = std::exchange(call.args[index], call.args[index] | MSG_DONTWAIT);
    const long result = pass(call);
    const bool waits = result == -EAGAIN && (flags & (MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE)) == 0;
    return waits ? descriptors::wait_until_ready(call, POLLIN) : result;
}

bool waits_for_all(const Call& call, std::uint64_t flags) {
    return (flags & (MSG_WAITALL | MSG_DONTWAIT | MSG_PEEK)) == MSG_WAITALL &&
           socket_option(call.fd(), SO_TYPE) == SOCK_STREAM;
}

long receive_all(Call& call, Buffers& buffers, std::uint64_t flags) {
    return transfer_all(call, buffers, POLLIN, [&](Buffers& rest) {
        msghdr message{.msg_iov = rest.parts().data(), .msg_iovlen = rest.parts().size()};
        return sys(SYS_recvmsg, call.fd(), &message, flags | MSG_DONTWAIT);
    });
}

void note_received_descriptors(Kernel& kernel, Address address) {
    msghdr message{};
    if (!read_guest(address, message)) return;
    // Linux has just written all of this.
    for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr;
         part = CMSG_NXTHDR(&message, part)) {
        if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
        for (std::size_t at = CMSG_LEN(0); at + sizeof(int) <= part->cmsg_len; at += sizeof(int)) {
            if (int fd = 0; read_guest(abi::to_word(part) + at, fd))
                descriptors::note_new(kernel, fd);
        }
    }
}

long configure(Call& call) {
    // It is no longer a pair that a snapshot could make anew.
    Descriptors& table = call.kernel.descriptors();
    const Descriptor socket = table.peek(call.fd());
    const long result = pass(call);
    if (result != 0 || socket.kind != Descriptor::Kind::socket || socket.object <= 0) return result;
    for (int fd = 0; (fd = table.find(socket.kind, socket.object)) >= 0;)
        table.examine(fd).object = 0;
    return 0;
}

}  // namespace

long socket(Call& call) {
    // Even on loopback, TCP has timers of its own.
    if (call.number_at(0) != AF_UNIX) call.kernel.descriptors().note_outside();
    return descriptors::note_new(call.kernel, pass(call), Descriptor::Kind::socket);
}

long bind(Call& call) {
    Descriptors& table = call.kernel.descriptors();
    table.note_outside();
    const long result = pass(call);
    const abi::SocketName name = read_name(call.args[1], call.args[2]);
    const bool is_chosen = name.port() != 0 || name.family() == AF_UNIX;
    if (result == 0 && is_chosen && table.examine(call.fd()).object == 0)
        table.examine(call.fd()).object = Descriptor::kNamed;
    if (result == -EADDRNOTAVAIL && name.port() == call.kernel.channel().settings.endpoint.port)
        call.kernel.channel().control.unbound = name;
    return result;
}

long get_name(Call& call) {
    const Connection* const connection = connection_in(call);
    if (connection == nullptr) return pass(call);
    const abi::SocketName& name =
        call.number == SYS_getsockname ? connection->own_name() : connection->peer_name();
    int room = 0;
    if (!read_guest(call.args[2], room)) return -EFAULT;
    if (room < 0) return -EINVAL;
    return write_guest(call.args[1], &name.address, std::min<socklen_t>(room, name.size))
               ? answer(call.args[2], name.size)
               : -EFAULT;
}

long getsockopt(Call& call) {
    const Connection* const connection = connection_in(call);
    if (connection == nullptr) return pass(call);
    std::array<std::uint8_t, 512> value{};
    socklen_t size = 0;
    if (!read_guest(call.args[4], size)) return -EFAULT;
    size = std::min<socklen_t>(size, value.size());
    const long result = connection->get_option(call.fd(), call.number_at(1), call.number_at(2),
                                               value.data(), &size);
    if (result != 0) return result;
    return write_guest(call.args[3], value.data(), size) ? answer(call.args[4], size) : -EFAULT;
}

long setsockopt(Call& call) {
    Connection* const connection = connection_in(call);
    if (connection == nullptr) return configure(call);
    std::array<std::uint8_t, 512> value{};
    const auto size = std::min<socklen_t>(call.args[4], value.size());
    if (!read_guest(call.args[3], value.data(), size)) return -EFAULT;
    return connection->set_option(call.fd(), call.number_at(1), call.number_at(2), value.data(),
                                  size);
}

long shutdown(Call& call) {
    if (Connection* const connection = connection_in(call)) connection->note_shutdown();
    return configure(call);
}

long connect(Call& call) {
    if (connection_in(call) != nullptr) return -EISCONN;
    if (const auto answered = note_dialled(call, read_name(call.args[1], call.args[2])))
        return *answered;
    long result = pass_blocking(call);
    if (result == -EISCONN && call.thread.wait.is_retry) result = 0;
    if (result == 0) call.kernel.descriptors().note_outside();
    return result;
}

long accept(Call& call) {
    if (poll_now(call.fd(), POLLIN) == 0 && socket_option(call.fd(), SO_ACCEPTCONN) != 0)
        return descriptors::wait_until_ready(call, POLLIN);
    const long fd =
        descriptors::note_new(call.kernel, pass_blocking(call), Descriptor::Kind::socket);
    if (fd >= 0) call.kernel.run().connection.note_accepted(call.kernel, static_cast<int>(fd));
    return fd;
}

long sendto(Call& call) {
    // sendmsg would cut an address that is too long, where sendto refuses it.
    if (call.args[4] != 0 && static_cast<socklen_t>(call.args[5]) - 1 >= sizeof(sockaddr_storage))
        return pass(call);
    Buffers buffers(call);
    return send_message(
        call, {reinterpret_cast<void*>(call.args[4]), static_cast<socklen_t>(call.args[5])},
        buffers, call.args[3]);
}

long sendmsg(Call& call) {
    msghdr message{};
    if (!read_guest(call.args[1], message)) return pass(call);
    Buffers buffers = Buffers::from_vectors(abi::to_word(message.msg_iov), message.msg_iovlen);
    return send_message(call, message, buffers, call.args[2]);
}

long sendfile(Call& call) {
    if (connection_in(call) == nullptr) return pass_blocking(call);
    const long flags = sys(SYS_fcntl, call.fd(), F_GETFL);
    if ((flags & O_NONBLOCK) != 0) return pass(call);
    // Only its size counts.
    Buffers rest(0, call.args[3]);
    return transfer_all(call, rest, POLLOUT, [&](Buffers& left) {
        call.args[3] = left.size();
        sys(SYS_fcntl, call.fd(), F_SETFL, flags | O_NONBLOCK);
        const long result = pass(call);
        sys(SYS_fcntl, call.fd(), F_SETFL, flags);
        return result;
    });
}

long recvfrom(Call& call) {
    if (!waits_for_all(call, call.args[3])) return receive(call, 3);
    Buffers buffers(call);
    if (call.args[4] != 0) write_guest(call.args[5], socklen_t{0});
    return receive_all(call, buffers, call.args[3]);
}

long recvmsg(Call& call) {
    msghdr message{};
    if (waits_for_all(call, call.args[2]) && read_guest(call.args[1], message) &&
        message.msg_controllen == 0) {
        Buffers buffers = Buffers::from_vectors(abi::to_word(message.msg_iov), message.msg_iovlen);
        message.msg_namelen = 0;
        message.msg_flags = 0;
        if (buffers.error() == 0 && write_guest(call.args[1], message))
            return receive_all(call, buffers, call.args[2]);
    }
    const long result = receive(call, 2);
    if (result >= 0) note_received_descriptors(call.kernel, call.args[1]);
    return result;
}

// Each attempt in Linux would start the socket's timeout anew.
long recvmmsg(Call& call) {
    const bool may_wait = (call.args[3] & (MSG_DONTWAIT | MSG_ERRQUEUE)) == 0;
    return may_wait && poll_now(call.fd(), POLLIN) == 0
               ? descriptors::wait_until_ready(call, POLLIN)
               : pass_blocking(call);
}

// A socket with no name may be sent descriptors, which would not be known of.
Undo undo_recvmmsg(const Call& call) {
    const bool is_servers = call.kernel.channel().settings.endpoint &&
                            call.kernel.descriptors().peek(call.fd()).object < 0;
    return is_servers ? Undo::transfer : Undo::impossible;
}

timeval time_limit(Call& call, int option) {
    timeval limit{};
    socklen_t size = sizeof limit;
    const Connection* const connection = connection_in(call);
    connection != nullptr ? connection->get_option(call.fd(), SOL_SOCKET, option, &limit, &size)
                          : sys(SYS_getsockopt, call.fd(), SOL_SOCKET, option, &limit, &size);
    return limit;
}

}  // namespace branchfuzz::runtime::sockets
