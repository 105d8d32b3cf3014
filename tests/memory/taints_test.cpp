/// The arithmetic on uninitialised bits, against trying every value of them.
#include <gmock/gmock.h>

#include "tests/support/property.h"
#include "tracer/runtime/check/number_taints.h"

namespace branchfuzz::testing {
namespace {

using runtime::check::Number;

Number some_byte() {
    const auto byte = [] { return any_between<std::uint64_t>(0, 255); };
    const std::uint64_t value = byte();
    const std::uint64_t open = byte();
    return {value, {open & byte()}, 0xff};
}

/// Calls `visit` for each pair of values that the two may have.
void for_each_value(const Number& left, const Number& right, const auto& visit) {
    for (unsigned a = 0; a < 256; ++a) {
        for (unsigned b = 0; b < 256 && ((a ^ left.value) & ~left.taint.parts) == 0; ++b) {
            if (((b ^ right.value) & ~right.taint.parts) == 0) visit(a, b);
        }
    }
}

RC_GTEST_PROP(NumberTaints, ABitIsTaintedOnlyIfItCanChange, ()) {
    using namespace runtime::check;
    const Number left = some_byte();
    const Number right = some_byte();
    const auto changing = [&](auto operation) {
        std::uint64_t bits = 0;
        for_each_value(left, right, [&](std::uint64_t a, std::uint64_t b) {
            bits |= (operation(a, b) ^ operation(left.value, right.value)) & 0xff;
        });
        return bits;
    };
    RC_ASSERT(and_of(left, right).taint.parts == changing(std::bit_and()));
    RC_ASSERT(or_of(left, right).taint.parts == changing(std::bit_or()));
    RC_ASSERT(xor_of(left, right).taint.parts == changing(std::bit_xor()));
    RC_ASSERT(sum_of(left, right).taint.parts == changing(std::plus()));
    RC_ASSERT(difference_of(left, right).taint.parts == changing(std::minus()));
    RC_ASSERT((product_of(left, right).taint.parts & ~changing(std::multiplies())) == 0U);
}

RC_GTEST_PROP(NumberTaints, AComparisonIsOpenOnlyIfItCanGoBothWays, ()) {
    using namespace runtime::check;
    const Number left = some_byte();
    const Number right = some_byte();
    const auto conditions = [](std::uint8_t a, std::uint8_t b) {
        const auto x = static_cast<std::int8_t>(a);
        const auto y = static_cast<std::int8_t>(b);
        return (a < b ? kBelow : 0) | (a == b ? kEqual : 0) | (a <= b ? kBelowOrEqual : 0) |
               (((a - b) & 0x80) != 0 ? kSign : 0) | (x < y ? kLess : 0) |
               (x <= y ? kLessOrEqual : 0);
    };
    int open = 0;
    for_each_value(left, right, [&](std::uint8_t a, std::uint8_t b) {
        open |= conditions(a, b) ^ conditions(left.value, right.value);
    });
    RC_ASSERT(open_after_compare(left, right) == open);
}

}  // namespace
}  // namespace branchfuzz::testing
