#include "tracer/sources/hardware/door_formats.h"

#include "tracer/decode/pt_packet.h"

namespace branchfuzz {
namespace {

/// A stretch of the guest's ends as at any system call or interrupt, and is given a start like the
/// kernel's: tracing is turned on, at a whole address.
class PtDoorFollower final : public DoorFollower {
public:
    using DoorFollower::DoorFollower;

    void lose_track() override {
        DoorFollower::lose_track();
        has_context_ = false;
        psb_.reset();
    }

private:
    std::size_t read(ByteView bytes) override {
        // Padding and short TNT packets, which are most of a trace.
        const auto is_plain = [](std::uint8_t byte) { return (byte & 1) == 0 && byte != 2; };
        ByteView rest = bytes;
        while (!rest.empty()) {
            if (!has_context_ && !find_context(rest)) break;
            const std::size_t plain = std::ranges::find_if_not(rest, is_plain) - rest.begin();
            if (side() == Side::guest) write(rest.first(plain));
            rest = rest.subspan(plain);
            if (rest.empty()) break;
            const PtPacket packet = parse_pt_packet(rest);
            if (packet.kind == PacketKind::incomplete) break;
            const std::size_t size = packet.is_broken() ? 1 : packet.size;
            take_packet(packet, rest.first(size));
            rest = rest.subspan(size);
        }
        return bytes.size() - rest.size();
    }

    /// Moves `rest` to a PSB, or to where one may start.
    bool find_context(ByteView& rest) {
        const std::size_t psb = find_psb(rest);
        has_context_ = psb < rest.size();
        rest = has_context_ ? rest.subspan(psb) : rest.last(std::min(rest.size(), kPsbSize));
        return has_context_;
    }

    void take_packet(const PtPacket& packet, ByteView bytes) {
        const std::optional<std::uint64_t> ip = context_.take(packet);
        const bool arrives =
            ip && (packet.kind == PacketKind::tip || packet.kind == PacketKind::tip_enable);
        if (packet.kind == PacketKind::overflow || packet.is_broken()) {
            // The decoder makes the gap.
            psb_.reset();
            write(bytes);
            lose_side();
            has_context_ = !packet.is_broken();
            needs_psb_ = packet.is_broken();
        } else if (psb_ || packet.kind == PacketKind::psb) {
            take_in_psb(packet, bytes, ip);
        } else if (arrives && abi::door::contains(*ip)) {
            arrive(*ip);
        } else if ((arrives && side() == Side::entering) ||
                   (ip && side() == Side::unknown && packet.kind != PacketKind::tip_disable &&
                    is_guest_code(*ip))) {
            if (!enter_guest()) return;
            write({});
            append_enable(output(), *ip, context_.mode);
        } else if (side() == Side::guest || is_time(packet)) {
            write(bytes);
        }
    }

    /// The clock goes on in the runtime.
    static bool is_time(const PtPacket& packet) {
        return packet.is_aside() && packet.kind != PacketKind::other;
    }

    /// A PSB+ is kept only in the guest's code. At the door (erratum BDM70) and before the fault of
    /// a call into the vDSO, it would part an address with no code from the packet that excuses it.
    void take_in_psb(const PtPacket& packet, ByteView bytes, std::optional<std::uint64_t> ip) {
        if (packet.kind == PacketKind::psb) psb_ = {.is_kept = side() == Side::guest};
        if (!psb_) return;
        Psb& psb = *psb_;
        psb.packets.insert(psb.packets.end(), bytes.begin(), bytes.end());
        if (is_time(packet)) psb.times.insert(psb.times.end(), bytes.begin(), bytes.end());
        if (ip && psb.is_kept) psb.is_kept = is_guest_code(*ip);
        constexpr std::size_t kLongest = 256;
        if (packet.kind != PacketKind::psb_end && psb.packets.size() < kLongest) return;
        if (psb.is_kept || !psb.times.empty()) write(psb.is_kept ? psb.packets : psb.times);
        psb_.reset();
    }

    void write(ByteView packets) {
        if (std::exchange(needs_psb_, false)) append_empty_psb(output());
        output().insert(output().end(), packets.begin(), packets.end());
    }

    void on_impossible_branch(std::uint64_t pc) override {
        write({});
        append_enable(output(), pc, context_.mode);
        write(std::array<std::uint8_t, 1 + sizeof pc>{kFullIpForm | kTipDisableOpcode});
    }

    void on_cut() override { needs_psb_ = true; }

    struct Psb {
        bool is_kept;
        Bytes packets{};
        Bytes times{};
    };

    PtContext context_;
    /// The PSB+ that is being read.
    std::optional<Psb> psb_;
    bool has_context_ = false;
    bool needs_psb_ = true;
};

/// The ways into the runtime and out of it become records into the kernel and out of it.
class BtsDoorFollower final : public DoorFollower {
public:
    using DoorFollower::DoorFollower;

private:
    static constexpr std::uint64_t kInKernel = ~std::uint64_t{0};

    std::size_t read(ByteView bytes) override {
        const std::size_t size = bytes.size() - (bytes.size() % sizeof(BtsRecord));
        for (std::size_t at = 0; at < size; at += sizeof(BtsRecord)) {
            const auto record = perf::load<BtsRecord>(bytes, at);
            // The kernel pads with zeroes where its buffers join.
            if (record.from == 0 && record.to == 0) continue;
            if (abi::door::contains(record.to)) {
                arrive(record.to);
            } else if (side() == Side::guest) {
                if (!is_kernel_address(record.from)) last_source_ = record.from;
                write(record);
            } else if (side() == Side::entering && !is_kernel_address(record.to) && enter_guest()) {
                write({kInKernel, record.to});
            }
        }
        return size;
    }

    /// The guest's own branch to an address of the kernel has looked like an interrupt.
    void on_stop(std::uint64_t pc) override {
        write(is_kernel_address(pc) ? BtsRecord{last_source_, 0} : BtsRecord{pc, kInKernel});
    }
    void on_impossible_branch(std::uint64_t pc) override { write({pc, 0}); }

    void write(const BtsRecord& record) {
        const auto bytes = std::bit_cast<std::array<std::uint8_t, sizeof record>>(record);
        output().insert(output().end(), bytes.begin(), bytes.end());
    }

    std::uint64_t last_source_ = 0;
};

}  // namespace

std::unique_ptr<Follower> make_door_follower(perf::TraceFormat format, const abi::Channel& channel,
                                             ToldCode code, RunDecoder& decoder) {
    if (format == perf::TraceFormat::pt)
        return std::make_unique<PtDoorFollower>(channel, std::move(code), decoder);
    return std::make_unique<BtsDoorFollower>(channel, std::move(code), decoder);
}

}  // namespace branchfuzz
