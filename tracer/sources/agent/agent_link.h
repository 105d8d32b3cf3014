#pragma once

#include "tracer/abi/agent_wire.h"
#include "tracer/sources/agent/transport.h"

namespace branchfuzz {

namespace protocol = abi::agent;

/// Text from an agent, safe to print, with its lines kept.
std::string printable_lines(std::string_view text);

/// Frames to and from one agent. Whatever it sends, the outcome is a frame, a LinkDown or an Error.
/// Limits: 64 kB of other text before the greeting, such as a shell prints, and 256 MB in a frame.
class AgentLink {
public:
    /// Waits for the greeting.
    explicit AgentLink(std::unique_ptr<Transport> transport);

    template <typename Message>
    void send(const Message& message) {
        unsent_.clear();
        protocol::append_frame(unsent_, message);
        transport_->write(unsent_);
    }

    /// The next frame that is not Alive; it is good until the next call. A Failure is thrown.
    protocol::Frame receive();

    template <typename Message>
    static Message decode(const protocol::Frame& frame) {
        std::optional<Message> message = frame.as<Message>();
        if (!message) reject("a message that is broken or out of turn");
        return std::move(*message);
    }

    /// The agent has sent `what`, which the protocol does not allow.
    [[noreturn]] static void reject(std::string_view what);

private:
    void find_greeting();
    void read_more();
    std::string_view take(std::size_t size);

    std::unique_ptr<Transport> transport_;
    std::string unsent_;
    std::string buffer_;
    /// The bytes of `buffer_` that have come and are not taken yet.
    std::size_t start_ = 0;
    std::size_t end_ = 0;
};

}  // namespace branchfuzz
