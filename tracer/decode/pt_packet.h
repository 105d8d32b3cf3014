/// Intel PT packets (Intel SDM, volume 3, "Trace Packets and Data Types").
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "tracer/base/bytes.h"

namespace branchfuzz {

struct PtPacket {
    enum class Kind : std::uint8_t {
        tnt,
        tip,
        tip_enable,
        tip_disable,
        fup,
        psb,
        psb_end,
        overflow,
        /// The FUP that follows belongs to this packet, and marks no change of flow.
        claims_fup,
        /// Padding, timing and the like.
        no_flow,
        /// The bytes end inside the packet.
        incomplete,
        invalid,
    };

    /// The address of an IP packet, given the last one; nothing if it is suppressed.
    [[nodiscard]] std::optional<std::uint64_t> ip(std::uint64_t last_ip) const;

    Kind kind = Kind::invalid;
    std::uint8_t size = 0;
    /// How an IP packet is compressed.
    std::uint8_t ip_form = 0;
    /// An IP packet's bytes, or a TNT's bits under a stop bit, the oldest highest.
    std::uint64_t payload = 0;
};

constexpr std::size_t kPsbSize = 16;

/// Parses the packet that `bytes`, which are not empty, start with. No packet is longer than a PSB.
PtPacket parse_pt_packet(ByteView bytes);

/// The offset of the first PSB, or of the last. The size of `bytes` if there is none.
std::size_t find_psb(ByteView bytes);
std::size_t find_last_psb(ByteView bytes);

}  // namespace branchfuzz
