#include "engine/capture/packet.h"

#include <netinet/in.h>
#include <pcap/dlt.h>

#include "engine/edit/patch.h"

namespace branchfuzz::capture {
namespace {

/// Big-endian, and 0 past the end.
std::size_t number_at(ByteView bytes, std::size_t at, std::size_t size) {
    return at + size <= bytes.size() ? Encoding{size, true}.load(&bytes[at]) : 0;
}

ByteView after(ByteView bytes, std::size_t size) {
    return bytes.subspan(std::min(size, bytes.size()));
}

struct Link {
    int number;
    std::size_t header;
    /// Where the header has an EtherType.
    std::optional<std::size_t> type_at{};
};

constexpr std::array<Link, 8> kLinks{{{DLT_EN10MB, 14, 12},
                                      {DLT_LINUX_SLL, 16, 14},
                                      {DLT_LINUX_SLL2, 20, 0},
                                      {DLT_NULL, 4},
                                      {DLT_LOOP, 4},
                                      {DLT_RAW, 0},
                                      {DLT_IPV4, 0},
                                      {DLT_IPV6, 0}}};

/// Empty unless the frame holds an IP packet.
ByteView strip_link(const Link& link, ByteView frame) {
    constexpr std::array<std::size_t, 2> kVlanTypes{0x8100, 0x88a8};
    constexpr std::array<std::size_t, 2> kIpTypes{0x0800, 0x86dd};
    ByteView rest = after(frame, link.header);
    if (!link.type_at) return rest;
    std::size_t type = number_at(frame, *link.type_at, 2);
    for (; std::ranges::count(kVlanTypes, type) != 0; rest = after(rest, 4))
        type = number_at(rest, 2, 2);
    return std::ranges::count(kIpTypes, type) != 0 ? rest : ByteView();
}

struct IpLayer {
    std::size_t protocol;
    std::size_t header;
    /// With the header. A sender that leaves segmenting to its card may give none.
    std::size_t size;
    bool has_more_fragments = false;
};

/// Nothing for a fragment other than the first, which has no ports.
std::optional<IpLayer> parse_ip(ByteView bytes, Packet& packet) {
    const auto take_addresses = [&](std::size_t at, std::size_t size) {
        std::ranges::copy(bytes.subspan(at, size), packet.from.address.begin());
        std::ranges::copy(bytes.subspan(at + size, size), packet.to.address.begin());
    };
    const std::size_t version = number_at(bytes, 0, 1) >> 4;
    if (version == 4 && bytes.size() >= 20) {
        take_addresses(12, 4);
        const std::size_t fragment = number_at(bytes, 6, 2);
        if ((fragment & 0x1fff) != 0) return std::nullopt;
        return IpLayer{bytes[9], (bytes[0] & 0xfU) * 4, number_at(bytes, 2, 2),
                       (fragment & 0x2000) != 0};
    }
    if (version != 6 || bytes.size() < 40) return std::nullopt;
    take_addresses(8, 16);
    const std::size_t length = number_at(bytes, 4, 2);
    IpLayer ip{bytes[6], 40, length != 0 ? 40 + length : 0};
    while (ip.header < bytes.size() &&
           (ip.protocol == IPPROTO_HOPOPTS || ip.protocol == IPPROTO_ROUTING ||
            ip.protocol == IPPROTO_DSTOPTS || ip.protocol == IPPROTO_FRAGMENT)) {
        if (ip.protocol == IPPROTO_FRAGMENT) {
            const std::size_t fragment = number_at(bytes, ip.header + 2, 2);
            if (fragment >> 3 != 0) return std::nullopt;
            ip.has_more_fragments = (fragment & 1) != 0;
        }
        ip.protocol = bytes[ip.header];
        ip.header += 8 * (1 + number_at(bytes, ip.header + 1, 1));
    }
    return ip;
}

}  // namespace

bool is_known_link(int link) {
    return std::ranges::count(kLinks, link, &Link::number) != 0;
}

std::optional<Packet> parse_packet(int link, ByteView frame) {
    constexpr std::size_t kUdpHeader = 8;
    constexpr std::size_t kLeastTcpHeader = 20;
    if (!is_known_link(link)) return std::nullopt;
    const ByteView bytes = strip_link(*std::ranges::find(kLinks, link, &Link::number), frame);
    Packet packet;
    const std::optional<IpLayer> ip = parse_ip(bytes, packet);
    if (!ip || (ip->protocol != IPPROTO_TCP && ip->protocol != IPPROTO_UDP)) return std::nullopt;

    // Ethernet pads a short frame.
    const std::size_t size = ip->size != 0 ? ip->size : bytes.size();
    const ByteView segment = after(bytes.first(std::min(size, bytes.size())), ip->header);
    packet.is_tcp = ip->protocol == IPPROTO_TCP;
    if (segment.size() < (packet.is_tcp ? kLeastTcpHeader : kUdpHeader)) return std::nullopt;
    packet.from.port = number_at(segment, 0, 2);
    packet.to.port = number_at(segment, 2, 2);
    if (packet.is_tcp) {
        packet.sequence = number_at(segment, 4, 4);
        packet.flags = segment[13];
    }
    packet.payload = after(segment, packet.is_tcp ? (segment[12] >> 4) * 4 : kUdpHeader);
    packet.is_cut = size > bytes.size() || ip->has_more_fragments;
    return packet;
}

}  // namespace branchfuzz::capture
