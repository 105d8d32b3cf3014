#pragma once

#include <array>
#include <compare>
#include <optional>

#include "tracer/base/bytes.h"

namespace branchfuzz::capture {

struct Host {
    auto operator<=>(const Host&) const = default;

    std::array<std::uint8_t, 16> address{};
    std::uint16_t port = 0;
};

/// A TCP segment or a UDP datagram.
struct Packet {
    enum Flag : std::uint8_t { fin = 1, syn = 2, reset = 4, push = 8, ack = 16 };

    Host from;
    Host to;
    bool is_tcp = false;
    std::uint32_t sequence = 0;
    std::uint8_t flags = 0;
    ByteView payload{};
    /// The capture has only the start of its payload.
    bool is_cut = false;
};

/// `link` is libpcap's number for the kind of frame.
bool is_known_link(int link);
/// Nothing for a frame of any other protocol, or one without its headers.
std::optional<Packet> parse_packet(int link, ByteView frame);

}  // namespace branchfuzz::capture
