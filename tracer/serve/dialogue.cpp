#include "tracer/serve/dialogue.h"

namespace branchfuzz::serve {
namespace {

using abi::sys;

constexpr std::size_t kLargestDatagram = 65'507;

}  // namespace

void Dialogue::open(bool is_stream, const abi::SocketName& destination) {
    *this = {};
    is_stream_ = is_stream;
    destination_ = destination;
    steps_ = 1;
}

bool Dialogue::listen(abi::Channel& channel, int fd) {
    // No stack of the runtime's has room for it.
    static std::array<std::uint8_t, abi::Conversation::kMostKept> buffer;
    bool has_heard = false;
    while (!has_heard_close_) {
        abi::SocketName sender{.size = sizeof(sockaddr_storage)};
        const long size = sys(SYS_recvfrom, fd, buffer.data(), buffer.size(), MSG_DONTWAIT,
                              &sender.address, &sender.size);
        if (size == -EAGAIN || (size < 0 && !is_stream_)) break;
        if (size == -EINTR) continue;
        has_heard = true;
        has_heard_close_ = is_stream_ && size <= 0;
        channel.conversation.add(false, has_heard_close_, Bytes(buffer).first(std::max(size, 0L)));
        // As in TFTP, a server may go on from another port.
        if (!is_stream_ && sender.size > sizeof(sa_family_t)) destination_ = sender;
    }
    return has_heard;
}

/// Whether to let the target's next timer come before our next step.
bool Dialogue::is_patient(const Idle& target) {
    constexpr std::int64_t kLongest = 5 * abi::kSecond;
    constexpr std::int64_t kLongestAfterClose = 250 * abi::kMillisecond;
    constexpr std::uint32_t kMostWaits = 32;
    const auto has_time_for = [&](std::int64_t time, std::int64_t longest) {
        return waits_ < kMostWaits && time <= longest - waited_;
    };
    const bool pauses = has_time_for(target.pause, kLongest);
    if (target.has_unread && !pauses && !has_time_for(target.next_timer, kLongest)) is_deaf_ = true;
    const bool lingers =
        is_closed_ && target.has_socket && has_time_for(target.next_timer, kLongestAfterClose);
    if (!pauses && !lingers && (!target.has_unread || is_deaf_)) return false;
    waited_ += target.next_timer;
    // Other threads' timers do not shorten a pause.
    if (!pauses || target.next_timer >= target.pause) ++waits_;
    return true;
}

Dialogue::Step Dialogue::next(abi::Channel& channel, int fd, const abi::Messages& input,
                              const Idle& target) {
    const bool has_heard = listen(channel, fd);
    if (channel.control.run.crashed) return Step::end;
    const bool is_gone = has_heard_close_ && !target.has_socket;
    const bool has_more = !is_gone && (position_ < input.end() || (is_stream_ && !is_closed_));
    if (has_heard && is_stream_ && !is_gone && (target.has_unread || !has_more))
        return Step::let_run;
    if (is_patient(target)) return Step::pass_time;
    return has_more ? Step::speak : Step::end;
}

long Dialogue::send(int fd, Bytes bytes) const {
    iovec part{const_cast<std::uint8_t*>(bytes.data()), bytes.size()};
    const msghdr message{const_cast<sockaddr_storage*>(&destination_.address), destination_.size,
                         &part, 1};
    return sys(SYS_sendmsg, fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL, 0, 0, abi::kOwnCall);
}

void Dialogue::speak(abi::Channel& channel, int fd, const abi::Messages& input, Bytes stand_in) {
    ++steps_;
    waited_ = waits_ = 0;
    if (position_ >= input.end()) {
        if (!is_stream_) return;
        sys(SYS_shutdown, fd, SHUT_WR);
        is_closed_ = true;
        channel.conversation.add(true, true);
        return;
    }
    Bytes message = stand_in.empty() ? input.at(position_) : stand_in;
    if (!is_stream_) message = message.first(std::min(message.size(), kLargestDatagram));
    if (sent_ == 0) channel.conversation.add(true, false, message);
    long size = send(fd, message.subspan(sent_));
    // A Unix socket of packets takes each whole, or not at all.
    if (size == -EMSGSIZE)
        size = send(fd, message = message.first(std::min(message.size(), kLargestDatagram)));
    // With no room though it waits, the target will never read the rest.
    sent_ += size > 0 ? size : message.size();
    if (sent_ < message.size()) return;
    sent_ = 0;
    position_ = input.after(position_);
}

}  // namespace branchfuzz::serve
