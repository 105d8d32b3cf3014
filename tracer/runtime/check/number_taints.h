/// Arithmetic on numbers of which some bits are uninitialised.
#pragma once

#include "tracer/runtime/check/taints.h"

namespace branchfuzz::runtime::check {

struct Number {
    /// The least and the greatest value that it may have.
    [[nodiscard]] std::uint64_t least() const { return value & ~taint.parts & all; }
    [[nodiscard]] std::uint64_t greatest() const { return (value | taint.parts) & all; }
    [[nodiscard]] std::uint64_t sign_bit() const { return all ^ all >> 1; }

    std::uint64_t value = 0;
    Taint taint{};
    /// The bits that it has.
    std::uint64_t all = ~std::uint64_t{0};
};

/// The bits of `Taints::undecided`.
constexpr std::uint8_t kBelow = 1 << 1;
constexpr std::uint8_t kEqual = 1 << 2;
constexpr std::uint8_t kBelowOrEqual = 1 << 3;
constexpr std::uint8_t kSign = 1 << 4;
constexpr std::uint8_t kParity = 1 << 5;
constexpr std::uint8_t kLess = 1 << 6;
constexpr std::uint8_t kLessOrEqual = 1 << 7;

constexpr std::uint64_t sign_extended(std::uint64_t value, unsigned bytes) {
    const unsigned rest = 64 - (8 * bytes);
    return static_cast<std::int64_t>(value << rest) >> rest;
}

/// Whether the flags meet the condition of a Jcc.
constexpr bool holds(std::uint8_t condition, std::uint64_t flags) {
    const auto flag = [&](unsigned bit) { return (flags >> bit & 1) != 0; };
    const bool is_less = flag(7) != flag(11);
    const std::array met{flag(11), flag(0), flag(6), flag(0) || flag(6),
                         flag(7),  flag(2), is_less, is_less || flag(6)};
    return met[condition / 2] != (condition % 2 != 0);
}

inline Number combined(const Number& left, const Number& right, std::uint64_t value,
                       std::uint64_t parts) {
    return {value & left.all, either(left.taint, right.taint).with(parts & left.all), left.all};
}

inline Number and_of(const Number& left, const Number& right) {
    return combined(left, right, left.value & right.value,
                    (left.taint.parts | right.taint.parts) & left.greatest() & right.greatest());
}

inline Number or_of(const Number& left, const Number& right) {
    return combined(left, right, left.value | right.value,
                    (left.taint.parts | right.taint.parts) & ~left.least() & ~right.least());
}

inline Number xor_of(const Number& left, const Number& right) {
    return combined(left, right, left.value ^ right.value, left.taint.parts | right.taint.parts);
}

// A carry is open where the least and the greatest result differ.
inline Number sum_of(const Number& left, const Number& right) {
    return combined(left, right, left.value + right.value,
                    left.taint.parts | right.taint.parts |
                        ((left.least() + right.least()) ^ (left.greatest() + right.greatest())));
}

inline Number difference_of(const Number& left, const Number& right) {
    return combined(left, right, left.value - right.value,
                    left.taint.parts | right.taint.parts |
                        ((left.least() - right.greatest()) ^ (left.greatest() - right.least())));
}

inline Number product_of(const Number& left, const Number& right) {
    return combined(left, right, left.value * right.value,
                    (left.least() * right.least()) ^ (left.greatest() * right.greatest()));
}

inline Number shifted_left(const Number& number, unsigned count) {
    return combined(number, number, number.value << count, number.taint.parts << count);
}

/// The conditions that TEST of the result would leave open.
inline std::uint8_t open_after_logic(const Number& result) {
    const bool may_be_zero = result.taint && result.least() == 0;
    const bool may_be_negative = (result.taint.parts & result.sign_bit()) != 0;
    return (may_be_zero ? kEqual : 0) | (may_be_negative ? kSign | kLess | kLessOrEqual : 0) |
           (may_be_zero && (result.value & result.sign_bit()) == 0 ? kLessOrEqual : 0);
}

inline std::uint8_t open_after_compare(Number left, Number right) {
    const std::uint64_t parts = left.taint.parts | right.taint.parts;
    if (parts == 0) return 0;
    const auto order = [&](std::uint8_t less, std::uint8_t less_or_equal) {
        const auto is_open = [&](auto compare) {
            return compare(left.least(), right.greatest()) !=
                   compare(left.greatest(), right.least());
        };
        return (is_open(std::less()) ? less : 0) | (is_open(std::less_equal()) ? less_or_equal : 0);
    };
    const std::uint8_t open = (((left.value ^ right.value) & ~parts) == 0 ? kEqual : 0) |
                              order(kBelow, kBelowOrEqual) |
                              (open_after_logic(difference_of(left, right)) & kSign);
    left.value ^= left.sign_bit();
    right.value ^= right.sign_bit();
    return open | order(kLess, kLessOrEqual);
}

}  // namespace branchfuzz::runtime::check
