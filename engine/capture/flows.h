#pragma once

#include <map>
#include <vector>

#include "engine/capture/packet.h"

namespace branchfuzz::capture {

/// Which conversations are wanted, and whose messages.
struct Filter {
    bool is_tcp = true;
    std::uint16_t port = 0;
    /// Those that come from the port, for a target that is a client.
    bool takes_server_side = false;
};

struct Conversations {
    /// Each as a list of messages, in the order of their first packets.
    std::vector<Bytes> whole;
    /// Those of which the capture lacks a part, and those past its limits.
    std::size_t incomplete = 0;
    std::size_t over_limit = 0;
};

/// Puts the packets of a capture together.
///
/// A datagram is a message. In a stream, a message ends where its sender pushed, and where the
/// other side answered.
class Flows {
public:
    static constexpr std::size_t kMostConversations = 100'000;
    static constexpr std::size_t kMostBytes = 256 << 20;

    explicit Flows(Filter filter) : filter_(filter) {}

    void add(const Packet& packet);
    /// If the capture `is_cut`, a stream that was still open is incomplete.
    [[nodiscard]] Conversations finish(bool is_cut) const;

private:
    struct Piece {
        Bytes bytes;
        bool ends_message = false;
    };
    struct Flow {
        /// Of the client's SYN.
        std::optional<std::uint32_t> opening{};
        /// The sequence number of offset 0, and whether the stream is known to start there.
        std::optional<std::uint32_t> base{};
        bool has_start = false;
        /// By offset in the stream, or by a datagram's number.
        std::map<std::int64_t, Piece> pieces{};
        /// How far the sender is known to have got.
        std::int64_t end = 0;
        bool is_closed = false;
        bool is_incomplete = false;
        bool is_over_limit = false;
    };

    Flow* flow_of(const Packet& packet, bool& is_from_client);
    void add_segment(Flow& flow, const Packet& packet);
    void keep(Flow& flow, std::int64_t offset, ByteView bytes, bool ends_message);
    [[nodiscard]] std::optional<Bytes> assemble(const Flow& flow) const;

    Filter filter_;
    std::vector<Flow> flows_;
    /// The latest flow of each client and server.
    std::map<std::pair<Host, Host>, std::size_t> positions_;
    std::size_t bytes_ = 0;
    bool has_too_many_ = false;
};

}  // namespace branchfuzz::capture
