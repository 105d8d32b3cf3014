#pragma once

#include <cstddef>
#include <cstdint>

namespace branchfuzz::encode {

/// Writes Intel PT packets, packed as hardware packs them: branch bits wait until a TNT byte is
/// full or another packet must follow, and an address is compressed against the last one.
///
/// It holds only the state of the stream, so that it can live in shared memory. Each call writes at
/// `out`, which must have room for kLongestWrite bytes, and advances it. The zero value starts a
/// stream.
class PacketWriter {
public:
    static constexpr std::size_t kLongestWrite = 64;
    /// Trace bytes between PSBs; the hardware's shortest period.
    static constexpr std::uint32_t kPsbPeriod = 2048;

    using Cursor = std::uint8_t*;

    /// Conditional branches, a TNT bit each: `not_taken` of them, up to 24, and then one if
    /// `taken`.
    void conditionals(Cursor& out, unsigned not_taken, bool taken) {
        const unsigned added = not_taken + (taken ? 1 : 0);
        unsigned bits = bits_ << added | (taken ? 1 : 0);
        unsigned count = bit_count_ + added;
        while (count >= kBitsInShortTnt) {
            count -= kBitsInShortTnt;
            *out++ = static_cast<std::uint8_t>((1U << kBitsInShortTnt | bits >> count) << 1);
            ++since_psb_;
            bits &= (1U << count) - 1;
        }
        bits_ = bits;
        bit_count_ = count;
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
    void flush(Cursor& out) {
        // Without a branch, which could not be predicted.
        *out = static_cast<std::uint8_t>((1U << bit_count_ | bits_) << 1);
        const unsigned size = bit_count_ != 0 ? 1 : 0;
        out += size;
        since_psb_ += size;
        bits_ = 0;
        bit_count_ = 0;
    }

    [[nodiscard]] bool enabled() const { return enabled_; }

private:
    static constexpr std::uint8_t kBitsInShortTnt = 6;

    void synchronise(Cursor& out, std::uint64_t ip);
    void write_ip(Cursor& out, std::uint8_t opcode, std::uint64_t ip);
    void write(Cursor& out, std::uint64_t value, unsigned size);

    std::uint64_t last_ip_ = 0;
    std::uint32_t since_psb_ = 0;
    std::uint32_t bits_ = 0;
    std::uint32_t bit_count_ = 0;
    bool enabled_ = false;
    bool synchronised_ = false;
    bool mode_known_ = false;
};

}  // namespace branchfuzz::encode
