#include "tracer/process/warden/native_peer.h"

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "tracer/process/warden/echoes.h"
#include "tracer/serve/memory_map.h"
#include "tracer/serve/refuse.h"
#include "tracer/serve/server.h"

namespace branchfuzz::warden {
namespace {

using abi::sys;
using Step = serve::Dialogue::Step;

/// Calls `visit(fd)` with a copy of each socket of the tasks' processes.
template <typename Visit>
void for_each_socket(std::span<const pid_t> tasks, Visit visit) {
    for (const pid_t task : tasks) {
        // That fails for a thread other than the first.
        const serve::File process(sys(SYS_pidfd_open, task, 0));
        if (!process) continue;
        serve::for_each_descriptor(task, [&](int number) {
            const serve::File copy(sys(SYS_pidfd_getfd, process.fd(), number, 0));
            if (copy && S_ISSOCK(copy.status().st_mode)) visit(copy.fd());
        });
    }
}

bool is_readable(int fd) {
    pollfd asked{fd, POLLIN, 0};
    return sys(SYS_poll, &asked, 1, 0) == 1;
}

}  // namespace

NativePeer::NativePeer(abi::Channel& channel)
    : channel_(channel), input_(serve::Server::input_of(channel)) {
    channel.conversation.size = 0;
    if (!endpoint_.is_dialled) return;
    listener_ = serve::listen_at(serve::destination_of(channel, endpoint_.address));
    if (listener_) return;
    serve::refuse(channel, {"cannot listen on ", serve::option_for(endpoint_.address).view(), ": ",
                            serve::error_text(listener_.fd()),
                            ".\nHave the program connect to 127.0.0.1, or to a path in /tmp."});
}

void NativePeer::open(std::span<const pid_t> tasks) {
    if (endpoint_.is_dialled) {
        const bool is_stream = endpoint_.address.type != SOCK_DGRAM;
        if (!is_readable(listener_.fd())) return;
        socket_ = serve::File(is_stream ? sys(SYS_accept4, listener_.fd(), 0, 0, SOCK_NONBLOCK)
                                        : sys(SYS_dup, listener_.fd()));
        listener_ = {};
        return dialogue_.open(is_stream);
    }
    abi::SocketName found;
    for_each_socket(tasks, [&](int fd) {
        const std::optional<abi::SocketName> name = serve::listening_name(fd);
        if (name && serve::is_endpoint(endpoint_, *name) && found.family() != AF_INET)
            found = *name;
    });
    if (found.size == 0) return;
    found = serve::destination_of(channel_, found);
    socket_ = serve::dial(found);
    const bool is_stream = found.type != SOCK_DGRAM;
    dialogue_.open(is_stream, is_stream ? abi::SocketName{} : found);
}

bool NativePeer::is_other_end(int fd) const {
    const abi::SocketName ours = serve::own_name(socket_.fd());
    const abi::SocketName theirs = serve::own_name(fd);
    if (theirs.type != ours.type) return false;
    if (ours.type == SOCK_DGRAM) return serve::is_endpoint(endpoint_, theirs);
    if (ours.is_internet()) return serve::peer_name(fd).port() == ours.port();
    ucred peer{};
    socklen_t size = sizeof peer;
    return sys(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.pid == sys(SYS_getpid);
}

void NativePeer::find_socket(std::span<const pid_t> tasks, serve::Dialogue::Idle& idle) const {
    for_each_socket(tasks, [&](int fd) {
        if (is_other_end(fd)) {
            idle.has_socket = true;
            idle.has_unread = idle.has_unread || serve::queued_bytes(fd, FIONREAD) != 0;
        } else if (const std::optional<abi::SocketName> name = serve::listening_name(fd)) {
            // It has yet to accept us.
            idle.has_unread =
                idle.has_unread || (serve::is_endpoint(endpoint_, *name) && is_readable(fd));
        }
    });
    idle.has_unread = idle.has_unread || serve::queued_bytes(socket_.fd(), SIOCOUTQNSD) != 0;
}

/// Many a server has its socket long before it takes the first client or datagram.
bool NativePeer::is_still_starting(const serve::Dialogue::Idle& idle) {
    const bool is_stream = serve::own_name(socket_.fd()).type != SOCK_DGRAM;
    if (is_stream ? idle.has_socket : !idle.has_unread && dialogue_.position() != 0)
        start_up_left_ = 0;
    if (!idle.has_unread || start_up_left_ <= 0) return false;
    start_up_left_ -= idle.next_timer;
    return true;
}

bool NativePeer::advance(std::span<const pid_t> tasks) {
    if (abi::now() < waits_until_) return true;
    std::optional<serve::Dialogue::Idle> idle = watch_.look(tasks, dialogue_.steps());
    if (!idle) return true;
    if (!socket_) {
        open(tasks);
        return !channel_.control.run.crashed;
    }
    find_socket(tasks, *idle);
    // Nagle's rule holds the end of a response back until we acknowledge its start.
    const int on = 1;
    sys(SYS_setsockopt, socket_.fd(), IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
    const Step step = is_still_starting(*idle)
                          ? Step::pass_time
                          : dialogue_.next(channel_, socket_.fd(), input_, *idle);
    if (step == Step::speak) speak();
    if (step == Step::pass_time) {
        waits_until_ = abi::now() + idle->next_timer;
        channel_.control.run.excused += idle->next_timer;
    }
    return step != Step::end;
}

void NativePeer::speak() {
    abi::RunReport& run = channel_.control.run;
    run.input_touched = true;
    if (const std::size_t position = dialogue_.position();
        position < input_.end() && std::exchange(position_, position) != position) {
        const abi::Messages::Bytes given = input_.at(position);
        message_.assign(given.begin(), given.end());
        if (channel_.expected.size != 0)
            message_ = Echoes(channel_.expected, channel_.conversation).apply(message_);
    }
    dialogue_.speak(channel_, socket_.fd(), input_,
                    {reinterpret_cast<const std::uint8_t*>(message_.data()), message_.size()});
    // To find that it waits takes two looks, which a run of many messages must not pay for.
    run.excused += abi::kMillisecond;
}

void NativePeer::finish() {
    if (socket_) dialogue_.listen(channel_, socket_.fd());
}

}  // namespace branchfuzz::warden
