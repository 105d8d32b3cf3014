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
constexpr std::uint8_t kLow32IpForm = 2 << 5;
constexpr std::uint8_t kFullIpForm = 6 << 5;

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
        /// BBP or BEP, around a PEBS record. `payload` is the size of each BIP that follows, or 0.
        block,
        /// BIP, CFE, EVD or TRIG.
        note,
        /// BEP, CFE or TRIG, with a FUP of its own to follow.
        note_with_fup,
        /// That FUP, or one that follows a MODE.Exec. Only a PtContext can tell it from others.
        note_address,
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

    /// Whether it comes from PEBS, event tracing or a trigger. Such packets do not change the flow,
    /// but they change how later ones are read.
    [[nodiscard]] bool is_note() const { return kind >= Kind::block && kind <= Kind::note_address; }
    /// Whether it says nothing of where execution goes, nor of how later packets are read.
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
/// Where there may be notes, use PtContext::parse.
PtPacket parse_pt_packet(ByteView bytes);

/// What later packets rely on.
struct PtContext {
    /// As `parse_pt_packet`, for the packet after those that were taken.
    [[nodiscard]] PtPacket parse(ByteView bytes) const;
    /// Returns the packet's address, if it has one. Asides need not be taken.
    std::optional<std::uint64_t> take(const PtPacket& packet) {
        take_kind(packet);
        const std::optional<std::uint64_t> ip = packet.ip(last_ip);
        last_ip = ip.value_or(last_ip);
        return ip;
    }

    /// Whether a TNT or an IP packet is read as it looks, and changes nothing here but `last_ip`.
    [[nodiscard]] bool is_plain() const {
        return item_size == 0 && !note_has_fup && !is_synchronising;
    }

    std::uint64_t last_ip = 0;
    CpuMode mode = CpuMode::bits64;
    /// Inside a block, the size of a BIP; its first byte would be a TNT elsewhere.
    std::uint8_t item_size = 0;
    /// A FUP that comes now is a note's address.
    bool note_has_fup = false;
    /// After a PSB or an overflow, where a FUP says that execution is at its address.
    bool is_synchronising = false;

private:
    void take_kind(const PtPacket& packet);
};

/// The first packet of `bytes` that bears on the flow. `context` is brought up to just before it.
PtPacket next_flow_packet(ByteView bytes, PtContext& context);

/// The offset of the first PSB, or of the last. The size of `bytes` if there is none. A PSB that
/// they end with does not count: the packet before it may end as a PSB starts.
std::size_t find_psb(ByteView bytes);
std::size_t find_last_psb(ByteView bytes);

/// Packets from which a decoder can start: an empty PSB+, and execution coming to `ip`.
void append_empty_psb(Bytes& out);
void append_enable(Bytes& out, std::uint64_t ip, CpuMode mode);

}  // namespace branchfuzz
