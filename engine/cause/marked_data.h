#pragma once

#include <algorithm>
#include <bitset>
#include <map>
#include <memory>
#include <unordered_map>

#include "engine/cause/effects.h"
#include "tracer/abi/history.h"

namespace branchfuzz {

/// The offsets of the input from the first to the last of some of its bytes.
struct InputSpan {
    [[nodiscard]] bool is_empty() const { return first > last; }
    InputSpan& operator|=(const InputSpan& other) {
        return *this = {std::min(first, other.first), std::max(last, other.last)};
    }

    std::uint32_t first = UINT32_MAX;
    std::uint32_t last = 0;
};

/// What travels with a mark. Only whoever makes the marks understands it.
struct Tags {
    static constexpr std::size_t kCount = 128;

    Tags& operator|=(const Tags& other) {
        steps |= other.steps;
        reasons |= other.reasons;
        bytes |= other.bytes;
        return *this;
    }

    std::bitset<kCount> steps;
    std::bitset<kCount> reasons;
    InputSpan bytes{};
};

/// Which bits of one byte are marked.
struct Mark {
    Mark& operator|=(const Mark& other) {
        bits |= other.bits;
        tags |= other.tags;
        return *this;
    }

    std::uint8_t bits = 0;
    Tags tags{};
};

/// Marks on the bits of registers, memory and streams, which follow the data through a history.
/// Forwards they go from operands to results, and backwards from results to their operands.
class MarkedData {
public:
    enum class Direction : std::uint8_t { forward, backward };
    using Records = std::span<const abi::FlowRecord>;

    explicit MarkedData(Direction direction) : is_forward_(direction == Direction::forward) {}

    /// Makes the thread in that slot the one whose registers are meant.
    void select(std::uint32_t slot) {
        if (slot != slot_ || thread_ == nullptr) thread_ = &threads_[slot_ = slot];
    }
    /// The registers that may have marks, as `register_file::unit_of` has them.
    [[nodiscard]] std::uint64_t marked_units() const { return thread_->now.units; }
    /// A quick look. It may be true in vain.
    [[nodiscard]] bool may_have_mark(const abi::FlowRecord& access) const {
        if (access.size() > kLongestAccess) return !words_.empty();
        const std::uint64_t last = (access.value + access.size() - 1) / 8;
        for (std::uint64_t word = access.value / 8; word <= last; ++word) {
            if (filter_[word % kFilterSize] != 0) return true;
        }
        return false;
    }
    /// Whether an instruction, or a run of them, may move or remove a mark. It may be true in vain.
    template <typename Code>
    [[nodiscard]] bool may_concern(const Code& code, Records records) const {
        return ((code.units_read | code.units_written) & marked_units()) != 0 ||
               std::ranges::any_of(records, [&](const abi::FlowRecord& record) {
                   return record.is_access() && may_have_mark(record);
               });
    }
    [[nodiscard]] bool is_empty() const;
    [[nodiscard]] std::size_t marked_words() const { return words_.size(); }

    /// All the marks on these bytes of the registers, as one.
    [[nodiscard]] Mark register_mark(unsigned offset, unsigned size) const;
    void mark_register(unsigned offset, unsigned size, const Mark& mark);
    void mark_memory(std::uint64_t address, const Mark& mark);
    /// Removes the marks of `size` bytes, and gives them by address.
    std::map<std::uint64_t, Mark> take_memory(std::uint64_t address, std::uint64_t size);

    /// What an instruction does with the marks. Backwards, it is said of those on its results.
    struct Passage {
        bool has_marks = false;
        Tags tags{};
        /// By access: marks go there, or are taken from there.
        std::array<bool, 2> marks_access{};
        bool leaves_memory = false;
    };
    /// `records` are the instruction's own. Nothing changes until `finish`, which adds `tags` to
    /// the marks that move.
    Passage begin(const Effects& effects, Records records);
    void finish(const Tags& tags = {});
    /// For the records of what the kernel has done between two segments.
    void pass_kernel(Records records);

private:
    static constexpr std::uint32_t kLongestAccess = 64;
    static constexpr std::size_t kFilterSize = 1 << 15;

    struct Registers {
        std::array<Mark, register_file::kSize> marks{};
        std::uint64_t units = 0;
    };
    struct Thread {
        Registers now;
        /// Those on the other side of a signal's handler.
        std::unique_ptr<Registers> interrupted;
    };
    /// A register's offset, or an address.
    struct Spot {
        bool is_memory;
        std::uint64_t at;
    };

    [[nodiscard]] std::optional<Spot> spot_of(Part part, unsigned index) const;
    [[nodiscard]] const Mark* mark_at(Part part, unsigned index) const;
    void send(Part part, unsigned index, const Mark& mark);
    void follow(const Link& link);
    void follow_bits(const Link& link, Part from, Part to);
    void follow_repeated(Effects::Kind kind);
    void clear(Part part);
    [[nodiscard]] std::map<std::uint64_t, Mark> marks_in(std::uint64_t address,
                                                         std::uint64_t size) const;
    void clear_memory(std::uint64_t address, std::uint64_t size);
    void copy(std::uint64_t to, std::uint64_t from, std::uint64_t size);
    void pass_record(Records records, std::size_t index);

    bool is_forward_;
    std::map<std::uint32_t, Thread> threads_;
    std::uint32_t slot_ = 0;
    Thread* thread_ = nullptr;
    /// By an eighth of their address; and how many of them have each remainder.
    std::unordered_map<std::uint64_t, std::array<Mark, 8>> words_;
    std::vector<std::uint32_t> filter_ = std::vector<std::uint32_t>(kFilterSize);

    // Of the instruction that has been begun.
    const Effects* effects_ = nullptr;
    std::array<const abi::FlowRecord*, 2> accesses_{};
    std::optional<std::uint64_t> note_;
    Passage passage_;
    std::vector<std::pair<Spot, Mark>> sent_;
};

}  // namespace branchfuzz
