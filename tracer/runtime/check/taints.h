#pragma once

#include "tracer/runtime/check/heap.h"
#include "tracer/runtime/kernel/table.h"
#include "tracer/runtime/translate/operation.h"

namespace branchfuzz::runtime::check {

/// The parts of a value that are uninitialised, and the load from the heap that they come from.
struct Taint {
    explicit operator bool() const { return parts != 0; }

    /// Another taint with this one's origin.
    [[nodiscard]] Taint with(std::uint64_t other) const { return {other, origin}; }

    /// A bit for each bit of a number, or for each byte of a vector.
    std::uint64_t parts = 0;
    Range origin{};
};

/// The one of the two that has any parts.
inline Taint either(const Taint& first, const Taint& second) {
    return first ? first : second;
}

constexpr std::uint64_t low_bits(unsigned count) {
    return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

/// Makes sure that the uninitialised bytes in a range of the heap truly are, and are ready to be
/// read. Returns the first of them, or the end.
Address expose(Range range);

/// Where uninitialised values are, apart from the whole bytes that the shadow knows of. To forget
/// one is always safe, so there is room for few.
class Taints {
public:
    using Operand = Operation::Operand;

    void clear();
    [[nodiscard]] bool empty() const;

    /// An operand as a number, and as a vector. The bytes of a load that lie past the end of its
    /// block are uninitialised.
    Taint bits_of(const Operand& operand, Context& context);
    Taint bytes_of(const Operand& operand, Context& context);
    void set_bits(const Operand& operand, Context& context, Taint taint);
    void set_bytes(const Operand& operand, Context& context, Taint taint);

    Taint& of(Reg reg) { return general_[static_cast<std::size_t>(reg)]; }

    /// A bit for each pair of conditions, in the order of their encoding, that the flags leave
    /// open.
    Taint undecided;
    [[nodiscard]] bool is_undecided(std::uint8_t condition) const {
        return (undecided.parts >> condition / 2 & 1) != 0;
    }

    /// For memory anywhere.
    [[nodiscard]] Taint first_in(Range range) const;
    void forget(Range range);
    void forget_all_but_shades(Range range);
    /// To memory outside the heap, from memory anywhere; and from outside to the heap.
    void copy(Address to, Range from);

    /// Forgets the values that are likely to be dead: those of vectors that have long been left
    /// alone, and those below the stack pointer.
    void age(Address stack_pointer);

private:
    /// Eight aligned bytes.
    struct Granule {
        Address address;
        Taint taint;
    };

    [[nodiscard]] Taint byte_at(Address address) const;
    void set_byte(Address address, Taint taint);
    Taint load(Range range, bool as_bits);

    /// The last is for `Reg::none`, and has no taint.
    std::array<Taint, 17> general_{};
    std::array<Taint, 32> vectors_{};
    /// Which of those have any, and for how many steps none has been given one.
    std::uint32_t tainted_vectors_ = 0;
    std::uint32_t vector_age_ = 0;
    Table<Granule, 64> granules_;
};

}  // namespace branchfuzz::runtime::check
