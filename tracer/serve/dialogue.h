/// Our side of a conversation with a target: when the next message is due, and when it is over. The
/// runtime and the native supervisor both follow it, each with its own way of knowing that the
/// target is idle. Plain data.
///
/// A message is due once the target has read the last one and waits. So messages are never joined,
/// and no delay is needed. A target that sleeps over a message, as after a wrong password, is given
/// some seconds for that.
#pragma once

#include "tracer/abi/channel.h"
#include "tracer/abi/messages.h"

namespace branchfuzz::serve {

class Dialogue {
public:
    using Bytes = abi::Messages::Bytes;

    /// What is known of a target all of whose threads wait.
    struct Idle {
        /// It has its end of the connection, and something waits to be read there.
        bool has_socket = false;
        bool has_unread = false;
        /// Until a timer or a timeout next ends a wait; and until a sleep ends that began after our
        /// last step.
        std::int64_t next_timer = INT64_MAX;
        std::int64_t pause = INT64_MAX;
    };

    enum class Step : std::uint8_t {
        /// It may be able to go on, now that its response has been read.
        let_run,
        /// `Idle::next_timer` is to pass.
        pass_time,
        speak,
        end,
    };

    /// `destination` is where datagrams go; it is empty until a client has sent its first.
    void open(bool is_stream, const abi::SocketName& destination = {});
    /// Reads what the target has sent to our socket `fd`, and returns whether there was any.
    bool listen(abi::Channel& channel, int fd);
    /// Listens too.
    Step next(abi::Channel& channel, int fd, const abi::Messages& input, const Idle& target);
    /// Sends the next message, or more of it, or after the last one the close. Unless empty,
    /// `stand_in` goes in the message's place.
    void speak(abi::Channel& channel, int fd, const abi::Messages& input, Bytes stand_in = {});

    /// That of the next message in the input.
    [[nodiscard]] std::size_t position() const { return position_; }
    /// None is partly sent, and neither side has closed.
    [[nodiscard]] bool is_between_messages() const {
        return sent_ == 0 && !is_closed_ && !has_heard_close_;
    }
    /// Counts our steps, from 1.
    [[nodiscard]] std::uint32_t steps() const { return steps_ + 1; }

private:
    bool is_patient(const Idle& target);
    long send(int fd, Bytes bytes) const;

    bool is_stream_ = false;
    abi::SocketName destination_;
    std::size_t position_ = 0;
    std::size_t sent_ = 0;
    bool is_closed_ = false;
    bool has_heard_close_ = false;
    /// It has left a message unread for too long, and is not waited for again.
    bool is_deaf_ = false;
    std::uint32_t steps_ = 0;
    // Since the last step.
    std::int64_t waited_ = 0;
    std::uint32_t waits_ = 0;
};

}  // namespace branchfuzz::serve
