#include "tracer/runtime/kernel/descriptors/socket_calls.h"

#include <sys/socket.h>

#include "tracer/runtime/kernel/descriptors/descriptor_calls.h"
#include "tracer/runtime/kernel/descriptors/transfer_calls.h"
#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime::sockets {
namespace {

using descriptors::transfer_all;

int option_of(int fd, int name) {
    int value = 0;
    socklen_t size = sizeof value;
    sys(SYS_getsockopt, fd, SOL_SOCKET, name, &value, &size);
    return value;
}

long send_message(Call& call, msghdr message, Buffers& buffers, std::uint64_t flags) {
    if ((flags & MSG_DONTWAIT) != 0 || buffers.error() != 0) return pass(call);
    return transfer_all(call, buffers, POLLOUT, [&](Buffers& rest) {
        message.msg_iov = rest.parts().data();
        message.msg_iovlen = rest.parts().size();
        if (call.thread.wait.progress != 0) message.msg_controllen = 0;
        return sys(SYS_sendmsg, call.fd(), &message, flags | MSG_DONTWAIT);
    });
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
           option_of(call.fd(), SO_TYPE) == SOCK_STREAM;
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

}  // namespace

long socket(Call& call) {
    // Even on loopback, TCP has timers of its own.
    if (call.number_at(0) != AF_UNIX) call.kernel.descriptors().note_outside();
    return descriptors::note_new(call.kernel, pass(call), Descriptor::Kind::socket);
}

long bind(Call& call) {
    call.kernel.descriptors().note_outside();
    return pass(call);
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

long connect(Call& call) {
    long result = pass_blocking(call);
    if (result == -EISCONN && call.thread.wait.is_retry) result = 0;
    if (result == 0) call.kernel.descriptors().note_outside();
    return result;
}

long accept(Call& call) {
    if (poll_now(call.fd(), POLLIN) == 0 && option_of(call.fd(), SO_ACCEPTCONN) != 0)
        return descriptors::wait_until_ready(call, POLLIN);
    return descriptors::note_new(call.kernel, pass_blocking(call), Descriptor::Kind::socket);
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

}  // namespace branchfuzz::runtime::sockets
