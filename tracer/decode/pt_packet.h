/// Intel PT packets (Intel SDM, volume 3, "Trace Packets and Data Types").
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "tracer/base/bytes.h"
#include "tracer/image/code_walk.h"

namespace branchfuzz {

// An IP packet's first byte holds its opcode, and above that how its address is compressed.
constexpr std::uint8_t kIpOpcodeMask = 0x1f;
constexpr std::uint8_t kTipOpcode = 0x0d;
constexpr std::uint8_t kTipEnableOpcode = 0x11;
constexpr std::uint8_t kTipDisableOpcode = 0x01;
constexpr std::uint8_t kFupOpcode = 0x1d;

struct IpForm {
    /// `payload` may have any bytes above the packet's own.
    [[nodiscard]] std::uint64_t expand(std::uint64_t payload, std::uint64_t last_ip) const {
        const std::uint64_t ip = (payload & mask) | (last_ip & ~mask);
        return static_cast<std::int64_t>(ip << sign_shift) >> sign_shift;
    }

    /// The bits that the payload gives.
    std::uint64_t mask;
    std::uint8_t size;
    std::uint8_t sign_shift;
};

constexpr std::uint8_t kReservedIpForm = 0xff;

inline const IpForm& ip_form_of(std::uint8_t header) {
    static constexpr std::array<IpForm, 8> kForms{{{0, 0, 0},
                                                   {0xffff, 2, 0},
                                                   {0xffff'ffff, 4, 0},
                                                   {0xffff'ffff'ffff, 6, 16},
                                                   {0xffff'ffff'ffff, 6, 0},
                                                   {0, kReservedIpForm, 0},
                                                   {~std::uint64_t{0}, 8, 0},
                                                   {0, kReservedIpForm, 0}}};
    return kForms[header >> 5];
}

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
        /// The mode that the next IP packet's code runs in; `payload` is a CpuMode.
        mode,
        /// The FUP that follows belongs to this packet, and marks no change of flow.
        claims_fup,
        /// Time: the time-stamp counter; the crystal clock's value at that moment; a tick of it;
        /// cycles since the last such packet; and the core's ratio to the bus.
        tsc,
        tma,
        mtc,
        cyc,
        cbr,
        /// Padding, power, paging and the like.
        other,
        /// The bytes end inside the packet.
        incomplete,
        invalid,
    };

    /// Whether it says nothing of where execution goes.
    [[nodiscard]] bool is_aside() const { return kind >= Kind::tsc && kind <= Kind::other; }
    [[nodiscard]] bool is_broken() const { return kind >= Kind::incomplete; }

    /// The address of an IP packet, given the last one; nothing if it is suppressed.
    [[nodiscard]] std::optional<std::uint64_t> ip(std::uint64_t last_ip) const {
        const IpForm& form = ip_form_of(header);
        return form.size == 0 ? std::nullopt : std::optional(form.expand(payload, last_ip));
    }

    Kind kind = Kind::invalid;
    std::uint8_t size = 0;
    /// An IP packet's first byte.
    std::uint8_t header = 0;
    /// The bytes after the opcode; but a TNT's bits under a stop bit, the oldest highest.
    std::uint64_t payload = 0;
};
using PacketKind = PtPacket::Kind;

constexpr std::size_t kPsbSize = 16;

/// Parses the packet that `bytes`, which are not empty, start with. No packet is longer than a PSB.
PtPacket parse_pt_packet(ByteView bytes);

/// What later packets rely on.
struct PtContext {
    /// Returns the packet's address, if it has one.
    std::optional<std::uint64_t> take(const PtPacket& packet) {
        using Kind = PtPacket::Kind;
        if (packet.kind == Kind::psb || packet.kind == Kind::overflow) last_ip = 0;
        if (packet.kind == Kind::mode) mode = static_cast<CpuMode>(packet.payload);
        const std::optional<std::uint64_t> ip = packet.ip(last_ip);
        last_ip = ip.value_or(last_ip);
        return ip;
    }

    std::uint64_t last_ip = 0;
    CpuMode mode = CpuMode::bits64;
};

/// The first packet of `bytes` that bears on the flow.
PtPacket next_flow_packet(ByteView bytes);

/// The offset of the first PSB, or of the last. The size of `bytes` if there is none. A PSB that
/// they end with does not count: the packet before it may end as a PSB starts.
std::size_t find_psb(ByteView bytes);
std::size_t find_last_psb(ByteView bytes);

/// Packets from which a decoder can start: an empty PSB+, and execution coming to `ip`.
void append_empty_psb(Bytes& out);
void append_enable(Bytes& out, std::uint64_t ip, CpuMode mode);

}  // namespace branchfuzz
