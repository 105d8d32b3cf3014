#pragma once

#include <cstddef>
#include <cstdint>

namespace branchfuzz::encode {

/// Writes Intel PT packets, packed as hardware packs them: branch bits wait until a TNT byte is
/// full or another packet must follow, and an address is compressed against the last one.
///
/// It holds only the state of the stream, so that it can live in shared memory. Each call writes at
/// `out`, which it advances by kLongestWrite bytes at most. The zero value starts a stream.
class PacketWriter {
public:
    static constexpr std::size_t kLongestWrite = 48;
    /// Trace bytes between PSBs; the hardware's shortest period.
    static constexpr std::uint32_t kPsbPeriod = 2048;

    using Cursor = std::uint8_t*;

    /// A conditional branch: one TNT bit.
    void conditional(Cursor& out, bool taken) {
        bits_ = static_cast<std::uint8_t>(bits_ << 1 | (taken ? 1 : 0));
        if (++bit_count_ == kBitsInShortTnt) flush(out);
    }
    /// An indirect branch or a return: TIP.
    void transfer(Cursor& out, std::uint64_t target);
    /// Execution enters traced code: TIP.PGE.
    void enable(Cursor& out, std::uint64_t ip);
    /// A branch leaves traced code: TIP.PGD.
    void disable(Cursor& out, std::uint64_t target);
    /// A system call: TIP.PGD with no address.
    void enter_kernel(Cursor& out);
    /// An interrupt or a fault before the instruction at `ip`: FUP, TIP.PGD.
    void interrupt(Cursor& out, std::uint64_t ip);
    /// PSB+, if the stream has had none or the period has passed. `ip` is the next instruction.
    void synchronise_if_due(Cursor& out, std::uint64_t ip) {
        if (!synchronised_ || since_psb_ >= kPsbPeriod) synchronise(out, ip);
    }
    /// Makes a PSB due, so that a reader can start afresh here.
    void end_period() { synchronised_ = false; }
    /// Writes the branch bits that wait.
    void flush(Cursor& out);

    [[nodiscard]] bool enabled() const { return enabled_; }

private:
    static constexpr std::uint8_t kBitsInShortTnt = 6;

    void synchronise(Cursor& out, std::uint64_t ip);
    void write_ip(Cursor& out, std::uint8_t opcode, std::uint64_t ip);
    void write(Cursor& out, std::uint64_t value, unsigned size);

    std::uint64_t last_ip_ = 0;
    std::uint32_t since_psb_ = 0;
    std::uint8_t bits_ = 0;
    std::uint8_t bit_count_ = 0;
    bool enabled_ = false;
    bool synchronised_ = false;
};

}  // namespace branchfuzz::encode
