#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "tracer/encode/packet_forms.h"

namespace branchfuzz::encode {

/// Writes Intel PT packets, packed as hardware packs them: branch bits wait until a TNT byte is
/// full or another packet must follow, and an address is compressed against the last one.
///
/// It holds only the state of the stream, so that it can live in shared memory. Each call writes at
/// `out`, which must have room for kLongestWrite bytes, and advances it. The zero value starts a
/// stream.
class PacketWriter {
public:
    static constexpr std::size_t kLongestWrite = 160;
    /// Trace bytes between PSBs; the hardware's shortest period.
    static constexpr std::uint32_t kPsbPeriod = 2048;

    using Cursor = std::uint8_t*;

    void set_forms(PacketForms forms) { forms_ = forms; }

    /// Conditional branches, a TNT bit each: `not_taken` of them, up to 24, and then one if
    /// `taken`.
    void conditionals(Cursor& out, unsigned not_taken, bool taken) {
        const unsigned added = not_taken + (taken ? 1 : 0);
        if (forms_ != kPlainForms) [[unlikely]] {
            for (unsigned i = 0; i < added; ++i) add_bit(out, i == not_taken);
            return;
        }
        std::uint64_t bits = bits_ << added | (taken ? 1 : 0);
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
    /// An indirect jump or call: TIP.
    void transfer(Cursor& out, std::uint64_t target);
    /// A call of any kind, before its transfer. It writes nothing, and only compressed returns need
    /// it.
    void call(std::uint64_t return_address);
    /// A return: TIP, or one bit.
    void return_to(Cursor& out, std::uint64_t target);
    /// Execution enters traced code: TIP.PGE.
    void enable(Cursor& out, std::uint64_t ip);
    /// A branch leaves traced code: TIP.PGD.
    void disable(Cursor& out, std::uint64_t target);
    /// A system call: TIP.PGD with no address.
    void enter_kernel(Cursor& out);
    /// An interrupt or a fault before the instruction at `ip`: FUP, TIP.PGD.
    void interrupt(Cursor& out, std::uint64_t ip);
    /// Trace has been dropped: OVF. Tracing is off after it.
    void overflow(Cursor& out);
    /// What follows happens at this value of the time-stamp counter: TSC.
    void stamp(Cursor& out, std::uint64_t time);
    /// PSB+, if the stream has had none or the period has passed. `ip` is the next instruction.
    void synchronise_if_due(Cursor& out, std::uint64_t ip) {
        if (!synchronised_ || since_psb_ >= kPsbPeriod) synchronise(out, ip);
        if (forms_ != kPlainForms) [[unlikely]]
            write_aside(out, ip);
    }
    /// PSB+ now, with a TSC unless `time` is 0. Only this can date a place that has no packet.
    void synchronise(Cursor& out, std::uint64_t ip, std::uint64_t time = 0);
    /// Makes a PSB due, so that a reader can start afresh here.
    void end_period() { synchronised_ = false; }
    /// No return is compressed whose call came before this point.
    void forget_calls() { call_count_ = 0; }
    /// Writes the branch bits that wait.
    void flush(Cursor& out) {
        if (forms_ != kPlainForms) [[unlikely]] {
            flush_any_form(out);
        } else {
            flush_short_tnt(out);
        }
    }

    [[nodiscard]] bool enabled() const { return enabled_; }

private:
    static constexpr std::uint8_t kBitsInShortTnt = 6;

    void flush_short_tnt(Cursor& out) {
        // Without a branch, which could not be predicted.
        *out = static_cast<std::uint8_t>((1U << bit_count_ | bits_) << 1);
        const unsigned size = bit_count_ != 0 ? 1 : 0;
        out += size;
        since_psb_ += size;
        bits_ = 0;
        bit_count_ = 0;
    }
    void write_ip(Cursor& out, std::uint8_t opcode, std::uint64_t ip);
    void write(Cursor& out, std::uint64_t value, unsigned size);

    // In packet_forms.cpp.
    void add_bit(Cursor& out, bool taken);
    void flush_any_form(Cursor& out);
    void write_aside(Cursor& out, std::uint64_t ip);
    unsigned choose(unsigned count);
    // In note_forms.cpp.
    void write_note(Cursor& out, std::uint64_t ip);
    void write_pebs_block(Cursor& out);
    void write_page_fault(Cursor& out);

    std::uint64_t last_ip_ = 0;
    std::uint64_t bits_ = 0;
    std::uint32_t since_psb_ = 0;
    std::uint32_t bit_count_ = 0;
    bool enabled_ = false;
    bool synchronised_ = false;
    bool mode_known_ = false;
    PacketForms forms_ = kPlainForms;

    bool in_transaction_ = false;
    std::uint8_t deferred_count_ = 0;
    /// The calls are a ring, which forgets the oldest.
    std::uint8_t call_count_ = 0;
    std::uint8_t newest_call_ = 0;
    std::uint32_t choices_ = 0;
    std::array<std::uint64_t, 4> deferred_{};
    std::array<std::uint64_t, 64> calls_{};
};

}  // namespace branchfuzz::encode
