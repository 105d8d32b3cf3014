#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "tracer/runtime/translate/assembler.h"
#include "tracer/runtime/translate/cache_memory.h"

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

/// The runtime's memory: translated code, the translator's records, the channel, and an arena for
/// the rest of the runtime. cache_memory.h tells where they are.
///
/// The cache is private. A run that translates more changes only its own copy, so no run can harm
/// the next; the fork server catches up between runs (warm_up.h). Nothing in it is ever freed.
class CodeCache {
public:
    /// How much of each part is in use.
    struct Usage {
        std::size_t hot = 0;
        std::size_t cold = 0;
        std::size_t records = 0;
        std::size_t origins = 0;
        std::span<std::uint64_t> free_words{};
    };
    using Parts = std::array<std::span<std::uint8_t>, 4>;

    /// Ends the process if the channel cannot be attached.
    explicit CodeCache(int channel_id);

    [[nodiscard]] abi::Channel& channel() const { return memory_.channel(); }
    /// All of the memory, with its guards, in no order.
    [[nodiscard]] std::span<const Range> extents() const { return memory_.extents(); }
    [[nodiscard]] bool contains(Address address) const;
    /// About the size of the extents, and the same in every process of a target. Limits on the
    /// address space must allow for it.
    [[nodiscard]] std::uint64_t reserved_size() const { return memory_.reserved_size(); }
    /// Gives up addresses for a position-independent program, aligned to 2 MiB and mapped without
    /// access. Returns 0 if it is too large, or another has them.
    Address program_slot(std::uint64_t size) { return memory_.program_slot(size); }
    /// Reserves them again once that program is gone, and returns them.
    Range take_back_slot() { return memory_.take_back_slot(); }

    /// Zeroed memory for the rest of the runtime, which costs nothing until it is touched.
    [[nodiscard]] std::span<std::uint8_t> arena() const { return memory_.arena; }

    /// Blocks and landing pads.
    Assembler& hot() { return hot_; }
    /// Exits to the runtime, and literals.
    Assembler& cold() { return cold_; }
    /// Refuses to go on unless the largest block fits.
    void ensure_room();

    /// The translator's records, which are saved with the code.
    template <typename T>
    T& make(const T& value = {}) {
        return *std::construct_at(make_records<T>(1).data(), value);
    }
    template <typename T>
    std::span<T> make_records(std::size_t size, std::size_t alignment = alignof(T)) {
        // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
        return {static_cast<T*>(allocate_record(size * sizeof(T), alignment)), size};
    }
    /// A record's name in 32 bits, and the reverse.
    [[nodiscard]] std::uint32_t id_of(const void* record) const;
    [[nodiscard]] void* record(std::uint32_t id) const { return &memory_.records[id]; }

    /// A word that translated code can address, and that shares no page with code.
    std::uint64_t& make_word(std::uint64_t value);
    /// A constant that translated code can address. Call it only between pieces of cold code.
    Mem literal(std::uint64_t value);
    /// The channel's counter, where translated code can address it.
    Mem counter(std::uint32_t slot);

    /// Notes that the translation of the instruction at `pc` starts at `hot().here()`.
    Origin& mark(Address pc, std::uint8_t unlogged);
    /// The last origin at or before a host address, if that is in a block. Safe in a signal
    /// handler.
    [[nodiscard]] const Origin* origin_of(std::uint64_t host_address) const;
    [[nodiscard]] std::uint64_t host_address(std::uint32_t offset) const {
        return abi::to_word(memory_.hot.data() + offset);
    }
    [[nodiscard]] std::uint32_t offset_here() const {
        return static_cast<std::uint32_t>(hot_.here() - memory_.hot.data());
    }

    [[nodiscard]] Usage usage() const;
    /// The bytes that are in use.
    [[nodiscard]] Parts parts() const;
    /// Takes so much as used, for the caller to fill in.
    void set_usage(const Usage& usage);

private:
    void* allocate_record(std::size_t size, std::size_t alignment);
    [[nodiscard]] Origin* origins() const {
        return reinterpret_cast<Origin*>(memory_.origins.data());
    }
    [[noreturn]] void refuse_full() const;

    CacheMemory memory_;
    Assembler hot_;
    Assembler cold_;
    std::size_t records_used_ = 0;
    std::atomic<std::size_t> origin_count_{0};
    std::span<std::uint64_t> free_words_;
};

}  // namespace branchfuzz::runtime
