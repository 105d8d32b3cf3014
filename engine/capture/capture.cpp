#include "engine/capture/capture.h"

#include <fmt/format.h>
#include <pcap/pcap.h>
#include <zlib.h>

#include "tracer/base/log.h"
#include "tracer/base/numbers.h"
#include "tracer/base/text.h"

namespace branchfuzz::capture {
namespace {

/// Null if it cannot be opened. zlib gives a file that is not compressed as it is.
std::FILE* open_unpacked(const fs::path& path) {
    const cookie_io_functions_t through_zlib{
        .read = [](void* file, char* to, std::size_t size) -> ssize_t {
            return gzread(static_cast<gzFile>(file), to, size);
        },
        .close = [](void* file) { return gzclose(static_cast<gzFile>(file)); }};
    gzFile_s* const file = gzopen(path.c_str(), "rbe");
    return file != nullptr ? fopencookie(file, "r", through_zlib) : nullptr;
}

using Reader = std::unique_ptr<pcap_t, void (*)(pcap_t*)>;

Reader open_capture(const fs::path& path) {
    std::FILE* const file = open_unpacked(path);
    if (file == nullptr) throw Error("cannot read {}: {}.", shown(path), errno_text());
    std::array<char, PCAP_ERRBUF_SIZE> cause{};
    Reader reader(pcap_fopen_offline(file, cause.data()), pcap_close);
    if (!reader) {
        std::fclose(file);
        throw Error("the capture {} is damaged: {}.\nSave it again, as pcap or pcapng.",
                    shown(path), printable(cause.data()));
    }
    if (const int link = pcap_datalink(reader.get()); !is_known_link(link)) {
        throw Error(
            "the capture {} has frames of a kind that is not read: {}.\nCapture on Ethernet, "
            "on loopback or on `any`.",
            shown(path), pcap_datalink_val_to_description_or_dlt(link));
    }
    return reader;
}

/// The ports that look like servers', the busiest first.
class PortTally {
public:
    void add(const Packet& packet) {
        if (!packet.payload.empty())
            ++packets_[{packet.is_tcp, std::min(packet.from.port, packet.to.port)}];
    }

    [[nodiscard]] std::string text() const {
        constexpr std::size_t kMost = 5;
        std::multimap<std::size_t, std::string, std::greater<>> busiest;
        for (const auto& [port, count] : packets_)
            busiest.emplace(count, fmt::format("{}:{}", port.first ? "tcp" : "udp", port.second));
        std::vector<std::string> names;
        for (const auto& [count, name] : busiest) {
            if (names.size() < kMost) names.push_back(name);
        }
        return names.empty() ? "no TCP or UDP data"
                             : fmt::format("data for {}", fmt::join(names, ", "));
    }

private:
    std::map<std::pair<bool, std::uint16_t>, std::size_t> packets_;
};

/// Empty if nothing is left out.
std::string describe_losses(const Conversations& found, const std::string& damage) {
    std::vector<std::string> parts;
    if (!damage.empty()) parts.push_back(fmt::format("it is damaged ({})", printable(damage)));
    if (found.incomplete != 0)
        parts.push_back(counted(found.incomplete, "incomplete conversation") + " left out");
    if (found.over_limit != 0) {
        parts.push_back(fmt::format("what is past {} conversations or {} MiB left out",
                                    Flows::kMostConversations, Flows::kMostBytes >> 20));
    }
    return fmt::format("{}", fmt::join(parts, "; "));
}

}  // namespace

bool is_capture(const fs::path& path) {
    // pcap in microseconds and in nanoseconds, and pcapng.
    constexpr std::array<std::uint32_t, 3> kMagics{0xa1b2c3d4, 0xa1b23c4d, 0x0a0d0d0a};
    std::FILE* const file = open_unpacked(path);
    if (file == nullptr) return false;
    std::uint32_t magic = 0;
    const bool has_magic = std::fread(&magic, sizeof magic, 1, file) == 1;
    std::fclose(file);
    return has_magic && std::ranges::any_of(kMagics, [&](std::uint32_t each) {
               return magic == each || magic == __builtin_bswap32(each);
           });
}

std::vector<Bytes> read_conversations(const fs::path& path, const Filter& filter) {
    const Reader reader = open_capture(path);
    Flows flows(filter);
    PortTally ports;
    pcap_pkthdr* header = nullptr;
    const u_char* frame = nullptr;
    int result = 0;
    while ((result = pcap_next_ex(reader.get(), &header, &frame)) == 1) {
        const std::optional<Packet> packet =
            parse_packet(pcap_datalink(reader.get()), {frame, header->caplen});
        if (!packet) continue;
        flows.add(*packet);
        ports.add(*packet);
    }
    const std::string damage = result == PCAP_ERROR ? pcap_geterr(reader.get()) : "";
    Conversations found = flows.finish(!damage.empty());
    const std::string losses = describe_losses(found, damage);
    if (found.whole.empty()) {
        const std::string port = fmt::format("{}:{}", filter.is_tcp ? "tcp" : "udp", filter.port);
        if (!losses.empty()) {
            throw Error(
                "the capture {} has no whole conversation with {}: {}.\nCapture it again, "
                "with `tcpdump -s 0`.",
                shown(path), port, losses);
        }
        throw Error(
            "the capture {} has no messages {} {}: it has {}.\nHave the program use the "
            "capture's port, and give that to --socket.",
            shown(path), filter.takes_server_side ? "from" : "for", port, ports.text());
    }
    if (!losses.empty()) {
        warn(fmt::format("the capture {} gives {}: {}", shown(path),
                         counted(found.whole.size(), "whole conversation"), losses));
    }
    return std::move(found.whole);
}

}  // namespace branchfuzz::capture
