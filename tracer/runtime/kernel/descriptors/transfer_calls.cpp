#include "tracer/runtime/kernel/descriptors/transfer_calls.h"

#include <sys/ioctl.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include "tracer/runtime/kernel/descriptors/socket_calls.h"
#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/process/proc_files.h"
#include "tracer/runtime/kernel/signals/signal_calls.h"
#include "tracer/runtime/kernel/time/time_calls.h"
#include "tracer/serve/panic.h"

namespace branchfuzz::runtime::descriptors {
namespace {

using Kind = Descriptor::Kind;

/// Where Linux cannot be told not to wait, the descriptor is asked first whether it would.
long transfer_without_waiting(int fd, Buffers& buffers, short events) {
    const bool reads = events == POLLIN;
    const std::span<iovec> parts = buffers.parts();
    const long result =
        sys(reads ? SYS_preadv2 : SYS_pwritev2, fd, parts.data(), parts.size(), -1, 0, RWF_NOWAIT);
    if (result != -EOPNOTSUPP) return result;
    if (is_nonblocking(fd))
        return sys(reads ? SYS_readv : SYS_writev, fd, parts.data(), parts.size());
    if (poll_now(fd, events) == 0) return -EAGAIN;
    // To be writable promises room for only so much.
    Buffers first = buffers;
    if (!reads) first.keep_first(PIPE_BUF);
    return sys(reads ? SYS_readv : SYS_writev, fd, first.parts().data(), first.parts().size());
}

bool has_ended_empty(int socket) {
    return (poll_now(socket, POLLRDHUP) & POLLRDHUP) != 0 &&
           sys(SYS_recvfrom, socket, nullptr, 0, MSG_PEEK | MSG_DONTWAIT, nullptr, nullptr) ==
               -EAGAIN;
}

/// How long a read waits before it gives nothing, on a terminal that is set so.
std::optional<std::int64_t> terminal_patience(int fd) {
    constexpr std::int64_t kTenth = abi::kSecond / 10;
    termios settings{};
    int number = 0;
    // A master shows the other side's settings.
    if (sys(SYS_ioctl, fd, TCGETS, &settings) != 0 || (settings.c_lflag & ICANON) != 0 ||
        settings.c_cc[VMIN] != 0 || sys(SYS_ioctl, fd, TIOCGPTN, &number) == 0 ||
        is_nonblocking(fd))
        return std::nullopt;
    return settings.c_cc[VTIME] * kTenth;
}

long wait_for_terminal(Call& call, std::int64_t patience) {
    if (!call.thread.wait.is_retry)
        call.thread.wait.deadline = call.kernel.clock().now() + patience;
    return is_past_deadline(call) ? 0 : wait_for_descriptor(call, call.fd(), POLLIN, kRestartable);
}

long read_random(Call& call) {
    Buffers buffers(call);
    if (buffers.error() != 0) return buffers.error();
    long done = 0;
    for (const iovec& part : buffers.parts()) {
        const long size = call.kernel.run().entropy.fill(abi::to_word(part.iov_base), part.iov_len);
        if (size < 0) return done == 0 ? size : done;
        done += size;
        if (static_cast<std::size_t>(size) < part.iov_len) break;
    }
    return done;
}

void watch_for_panic(Call& call) {
    std::array<char, serve::kPanicMessageStart> text;
    const std::size_t size = std::min<std::size_t>(call.args[2], text.size());
    if (!read_guest(call.args[1], text.data(), size)) return;
    if (const int status = serve::panic_status_after({text.data(), size}); status != 0) {
        call.kernel.cpu().trace_signal(call.thread, abi::kPanicSignal);
        serve::note_panic(call.kernel.channel(), 0, status, call.thread.pc, call.thread.registers);
    }
}

long read_descriptor(Call& call) {
    Descriptors& table = call.kernel.descriptors();
    // Most reads are of files, and are not worth asking Linux twice.
    if (table.peek(call.fd()).kind <= Kind::unexamined && may_block(call) &&
        !call.kernel.facts().holds_others)
        return pass_blocking(call);
    const Descriptor& descriptor = table.examine(call.fd());
    if (descriptor.kind == Kind::random && call.kernel.is_repeatable()) return read_random(call);
    if (descriptor.kind == Kind::proc) prepare_proc_read(call, descriptor);
    if (!descriptor.may_block()) return pass(call);

    Buffers buffers(call);
    if (buffers.error() != 0 || buffers.size() == 0) return pass(call);
    if (descriptor.kind == Kind::signals) return signals::read_signals(call, buffers);
    if (descriptor.kind == Kind::poll_set) return -EINVAL;
    const long result = transfer_without_waiting(call.fd(), buffers, POLLIN);
    if (result != -EAGAIN) return result;
    const auto patience =
        descriptor.kind == Kind::other ? terminal_patience(call.fd()) : std::nullopt;
    return patience ? wait_for_terminal(call, *patience) : wait_until_ready(call, POLLIN);
}

}  // namespace

long wait_until_ready(Call& call, short events) {
    if (is_nonblocking(call.fd()) || is_past_deadline(call)) return -EAGAIN;
    Wait& wait = call.thread.wait;
    const bool is_socket = call.kernel.descriptors().examine(call.fd()).kind == Kind::socket;
    // A datagram socket that is shut down tells so only to a call that would block.
    if (is_socket && call.row.arguments[0].role == Argument::Role::source &&
        has_ended_empty(call.fd()))
        return 0;
    if (is_socket && !wait.is_retry) {
        const timeval limit =
            sockets::time_limit(call, events == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO);
        if (const std::int64_t time = time::to_nanoseconds(limit).value_or(0); time != 0)
            wait.deadline = call.kernel.clock().now() + time;
    }
    return wait_for_descriptor(call, call.fd(), events,
                               wait.deadline == kNever ? kRestartable : -EINTR);
}

std::optional<long> note_transfer(Call& call, Buffers& rest, short events, long result) {
    std::uint64_t& done = call.thread.wait.progress;
    if (result > 0) {
        done += result;
        rest.drop_first(result);
        call.kernel.scheduler().note_event();
        if (rest.size() != 0) return std::nullopt;
    }
    if (result == -EAGAIN) result = wait_until_ready(call, events);
    return result == kBlocked || done == 0 ? result : static_cast<long>(done);
}

long read(Call& call) {
    FileEnd& end = call.kernel.descriptors().file_end();
    if (end.is_met_by(call)) return 0;
    const long result = read_descriptor(call);
    end.note_result(call, result);
    return result;
}

long write(Call& call) {
    if (call.number == SYS_write && call.fd() == STDERR_FILENO && !call.thread.wait.is_retry)
        watch_for_panic(call);
    const Descriptor& descriptor = call.kernel.descriptors().examine(call.fd());
    if (descriptor.kind == Kind::proc) return write_proc_file(call, descriptor);
    if (descriptor.kind != Kind::null && !descriptor.may_block()) return pass(call);
    if (descriptor.kind >= Kind::timer && descriptor.kind <= Kind::poll_set) return -EINVAL;

    Buffers buffers(call);
    if (buffers.error() != 0 || buffers.size() == 0) return pass(call);
    if (descriptor.kind == Kind::null) return static_cast<long>(buffers.size());
    if (descriptor.kind == Kind::event || descriptor.kind == Kind::semaphore) {
        // A write that would overflow the count waits, though the descriptor polls as writable.
        return is_nonblocking(call.fd()) || buffers.size() != sizeof(std::uint64_t)
                   ? pass(call)
                   : pass_blocking(call);
    }
    return transfer_all(call, buffers, POLLOUT, [&](Buffers& rest) {
        return transfer_without_waiting(call.fd(), rest, POLLOUT);
    });
}

long read_at(Call& call) {
    if (call.number == SYS_preadv2 && static_cast<long>(call.args[3]) == -1 && call.args[5] == 0)
        return read(call);
    const Descriptor& descriptor = call.kernel.descriptors().peek(call.fd());
    if (descriptor.kind == Kind::proc) prepare_proc_read(call, descriptor);
    const bool is_random = descriptor.kind == Kind::random;
    return is_random && call.kernel.is_repeatable() ? read_random(call) : pass(call);
}

long write_at(Call& call) {
    if (call.number == SYS_pwritev2 && static_cast<long>(call.args[3]) == -1 && call.args[5] == 0)
        return write(call);
    const Descriptor& descriptor = call.kernel.descriptors().peek(call.fd());
    return descriptor.kind == Kind::proc ? write_proc_file(call, descriptor) : pass(call);
}

}  // namespace branchfuzz::runtime::descriptors
