#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "tracer/abi/channel.h"
#include "tracer/runtime/range.h"
#include "tracer/runtime/translate/assembler.h"

namespace branchfuzz::runtime {

/// Where the translation of one guest instruction starts. There, the registers are the guest's.
struct Origin {
    Address pc;
    std::uint32_t host_offset;
    /// The register that is in `spill_scratch` during the rest of this instruction's translation.
    Reg spilled;
    /// Conditional branches that were not taken and are not in the branch log yet.
    std::uint8_t unlogged;
};

/// The runtime's memory: translated code, the translator's records, and the channel, which lies
/// beside the code so that a counter is one instruction away.
///
/// The cache is private. A run that translates more changes only its own copy, so no run can harm
/// the next; the fork server catches up between runs (warm_up.h). Nothing in it is ever freed.
class CodeCache {
public:
    /// Ends the process if the channel cannot be attached.
    explicit CodeCache(int channel_id);
    CodeCache(const CodeCache&) = delete;
    CodeCache& operator=(const CodeCache&) = delete;
    ~CodeCache();

    [[nodiscard]] abi::Channel& channel() const { return *channel_; }
    /// All of the memory, with a guard at each end.
    [[nodiscard]] Range extent() const { return extent_; }

    /// Blocks and landing pads.
    Assembler& hot() { return hot_; }
    /// Exits to the runtime, and literals.
    Assembler& cold() { return cold_; }
    /// Refuses to go on unless the largest block fits.
    void ensure_room();

    /// Zeroed memory for the translator's records.
    void* allocate(std::size_t size, std::size_t alignment);
    template <typename T>
    T& make(const T& value = {}) {
        return *std::construct_at(static_cast<T*>(allocate(sizeof(T), alignof(T))), value);
    }
    /// For types whose zero bytes are a value.
    template <typename T>
    std::span<T> make_array(std::size_t size) {
        // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
        return {static_cast<T*>(allocate(size * sizeof(T), alignof(T))), size};
    }
    /// A record's name in 32 bits, and the reverse.
    [[nodiscard]] std::uint32_t id_of(const void* record) const;
    [[nodiscard]] void* record(std::uint32_t id) const { return records_ + id; }

    /// Notes that the translation of the instruction at `pc` starts at `hot().here()`.
    Origin& mark(Address pc, std::uint8_t unlogged);
    /// The last origin at or before a host address, if that is in a block. Safe in a signal
    /// handler.
    [[nodiscard]] const Origin* origin_of(std::uint64_t host_address) const;
    [[nodiscard]] std::uint64_t host_address(std::uint32_t offset) const {
        return abi::to_word(code_ + offset);
    }
    [[nodiscard]] std::uint32_t offset_here() const {
        return static_cast<std::uint32_t>(hot_.here() - code_);
    }

private:
    [[noreturn]] void refuse_full() const;

    Range extent_;
    abi::Channel* channel_ = nullptr;
    HostCode code_ = nullptr;
    Assembler hot_{nullptr};
    Assembler cold_{nullptr};
    std::uint8_t* records_ = nullptr;
    std::size_t records_used_ = 0;
    Origin* origins_ = nullptr;
    std::atomic<std::size_t> origin_count_{0};
};

}  // namespace branchfuzz::runtime
