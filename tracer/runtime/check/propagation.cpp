#include "tracer/runtime/check/propagation.h"

#include <algorithm>
#include <bit>

#include "tracer/runtime/check/number_taints.h"
#include "tracer/runtime/check/vector_flow.h"

namespace branchfuzz::runtime::check {
namespace {

using Operand = Operation::Operand;

/// Works out the taints of one instruction's results, before any of them is set.
class Flow {
public:
    Flow(const Operation& operation, Context& context, Taints& taints)
        : operation_(operation), context_(context), taints_(taints) {}

    void carry_out() {
        if (!follow_move() && !follow_arithmetic()) {
            const VectorResult result = follow_vectors(operation_, context_, taints_);
            bytes_ = result.bytes;
            bits_ = result.bits;
            undecided_ = result.undecided;
        }
        clear_results(operation_, context_, taints_, true);
        if (bits_) taints_.set_bits(*result_, context_, bits_);
        if (second_bits_) taints_.set_bits(result_[1], context_, second_bits_);
        if (bytes_) taints_.set_bytes(*result_, context_, bytes_);
        if (undecided_) taints_.undecided = undecided_;
    }

private:
    [[nodiscard]] const Operand& first() const { return operation_.all[0]; }
    /// The sources, which with three operands come after the result.
    [[nodiscard]] const Operand& left() const {
        return operation_.all[operation_.visible == 3 ? 1 : 0];
    }
    [[nodiscard]] const Operand& last() const {
        return operation_.all[std::max<int>(operation_.visible, 1) - 1];
    }
    [[nodiscard]] bool is_with_itself() const {
        return &left() != &last() && !last().is_memory() && left().kind == last().kind &&
               left().reg == last().reg && left().shift == last().shift;
    }
    Taint bits(const Operand& operand) { return taints_.bits_of(operand, context_); }
    Number number(const Operand& operand);
    Number sum_in(const Mem& memory);

    bool follow_move();
    void follow_choice();
    bool follow_arithmetic();
    void follow_shift(const Number& value, const Number& count);
    void follow_division();
    void follow_bit_search();
    void give(const Number& result, std::uint8_t conditions) {
        if (first().writes) bits_ = result.taint;
        undecided_ = result.taint.with(conditions);
    }

    const Operation& operation_;
    Context& context_;
    Taints& taints_;
    const Operand* result_ = &first();
    Taint bits_;
    /// For the operand after `result_`.
    Taint second_bits_;
    Taint bytes_;
    Taint undecided_;
};

Number Flow::number(const Operand& operand) {
    Number number{.taint = bits(operand), .all = low_bits(8 * first().size)};
    if (operand.kind == Operand::Kind::general) {
        number.value = context_.registers[operand.reg] >> operand.shift;
    } else if (operand.kind == Operand::Kind::memory) {
        read_guest(Operation::address_of(operand, context_), &number.value,
                   std::min<std::size_t>(operand.size, sizeof number.value));
    } else {
        number.value = operand.memory.displacement;
    }
    number.value &= number.all;
    return number;
}

Number Flow::sum_in(const Mem& memory) {
    const auto part = [&](Reg reg, unsigned shift) {
        const Taint taint = taints_.of(reg);
        return Number{reg != Reg::none ? context_[reg] << shift : 0,
                      taint.with(taint.parts << shift)};
    };
    const unsigned shift = std::countr_zero(memory.scale);
    // The same bits on both sides are not independent.
    if (memory.base == memory.index) return part(memory.base, shift == 0 ? 1 : 0);
    return sum_of(sum_of(part(memory.base, 0), part(memory.index, shift)),
                  {static_cast<std::uint64_t>(memory.displacement)});
}

bool Flow::follow_move() {
    const auto stack_slot = [&] {
        return &*std::ranges::find_if(operation_.operands().subspan(operation_.visible),
                                      &Operand::is_memory);
    };
    switch (operation_.mnemonic) {
        case ZYDIS_MNEMONIC_MOV:
        case ZYDIS_MNEMONIC_MOVZX:
        case ZYDIS_MNEMONIC_NOT: bits_ = bits(last()); break;
        case ZYDIS_MNEMONIC_MOVSX:
        case ZYDIS_MNEMONIC_MOVSXD:
        case ZYDIS_MNEMONIC_CBW:
        case ZYDIS_MNEMONIC_CWDE:
        case ZYDIS_MNEMONIC_CDQE:
            bits_ = bits(operation_.all[1]);
            bits_.parts = sign_extended(bits_.parts, operation_.all[1].size);
            break;
        case ZYDIS_MNEMONIC_BSWAP:
            bits_ = bits(first());
            bits_.parts = __builtin_bswap64(bits_.parts) >> (64 - (8 * first().size));
            break;
        case ZYDIS_MNEMONIC_LEA: bits_ = sum_in(last().memory).taint; break;
        case ZYDIS_MNEMONIC_PUSH:
            bits_ = bits(first());
            result_ = stack_slot();
            break;
        case ZYDIS_MNEMONIC_POP: bits_ = first().is_memory() ? Taint{} : bits(*stack_slot()); break;
        default:
            if (operation_.family == Operation::Family::set_if) {
                bits_ = taints_.undecided.with(taints_.is_undecided(operation_.condition) ? 1 : 0);
            } else if (operation_.family == Operation::Family::move_if) {
                follow_choice();
            } else {
                return false;
            }
    }
    return true;
}

void Flow::follow_choice() {
    const Number kept = number(first());
    const Number other = number(last());
    if (taints_.is_undecided(operation_.condition)) {
        bits_ = taints_.undecided.with(kept.all);
    } else {
        bits_ = holds(operation_.condition, context_.flags) ? other.taint : kept.taint;
    }
}

bool Flow::follow_arithmetic() {
    if (operation_.visible == 0 || first().kind == Operand::Kind::vector || first().size > 8)
        return false;
    const auto logic = [&](const Number& result) { give(result, open_after_logic(result)); };
    const auto both = [&](auto combine) { logic(combine(number(left()), number(last()))); };
    const Number one{1, {}, low_bits(8 * first().size)};
    switch (operation_.mnemonic) {
        case ZYDIS_MNEMONIC_AND:
        case ZYDIS_MNEMONIC_TEST: both(and_of); break;
        case ZYDIS_MNEMONIC_OR: both(or_of); break;
        case ZYDIS_MNEMONIC_XOR:
            if (!is_with_itself()) both(xor_of);
            break;
        case ZYDIS_MNEMONIC_ADD:
            is_with_itself() ? logic(shifted_left(number(first()), 1)) : both(sum_of);
            break;
        case ZYDIS_MNEMONIC_INC: logic(sum_of(number(first()), one)); break;
        case ZYDIS_MNEMONIC_DEC: logic(difference_of(number(first()), one)); break;
        case ZYDIS_MNEMONIC_NEG: logic(difference_of({0, {}, one.all}, number(first()))); break;
        case ZYDIS_MNEMONIC_SUB:
        case ZYDIS_MNEMONIC_CMP:
            if (!is_with_itself()) {
                const Number minuend = number(first());
                const Number subtrahend = number(last());
                give(difference_of(minuend, subtrahend), open_after_compare(minuend, subtrahend));
            }
            break;
        case ZYDIS_MNEMONIC_XADD:
            second_bits_ = bits(first());
            both(sum_of);
            break;
        case ZYDIS_MNEMONIC_BT:
            if (!number(last()).taint) {
                const Taint taint = bits(first());
                undecided_ = taint.with(
                    (taint.parts >> number(last()).value % (8 * first().size) & 1) != 0 ? kBelow
                                                                                        : 0);
            }
            break;
        case ZYDIS_MNEMONIC_BSF:
        case ZYDIS_MNEMONIC_TZCNT: follow_bit_search(); break;
        case ZYDIS_MNEMONIC_POPCNT: bits_ = bits(last()).with(bits(last()) ? 1 : 0); break;
        case ZYDIS_MNEMONIC_DIV:
        case ZYDIS_MNEMONIC_IDIV: follow_division(); break;
        case ZYDIS_MNEMONIC_IMUL:
            if (operation_.visible > 1) bits_ = product_of(number(left()), number(last())).taint;
            break;
        case ZYDIS_MNEMONIC_SHL:
        case ZYDIS_MNEMONIC_SHR:
        case ZYDIS_MNEMONIC_SAR:
        case ZYDIS_MNEMONIC_ROL:
        case ZYDIS_MNEMONIC_ROR: follow_shift(number(first()), number(last())); break;
        default: return false;
    }
    return true;
}

void Flow::follow_shift(const Number& value, const Number& count) {
    const unsigned width = 8 * first().size;
    const unsigned by = count.value % std::max(width, 32U);
    const std::uint64_t parts = value.taint.parts;
    if (count.taint || by >= width) return;
    const auto rotated = [&](unsigned left) {
        return parts << left | parts >> (width - left) % width;
    };
    switch (operation_.mnemonic) {
        case ZYDIS_MNEMONIC_SHL: bits_ = shifted_left(value, by).taint; break;
        case ZYDIS_MNEMONIC_SHR: bits_ = value.taint.with(parts >> by); break;
        case ZYDIS_MNEMONIC_SAR:
            bits_ = value.taint.with(
                static_cast<std::int64_t>(sign_extended(parts, first().size)) >> by);
            break;
        case ZYDIS_MNEMONIC_ROL: bits_ = value.taint.with(rotated(by)); break;
        default: bits_ = value.taint.with(rotated((width - by) % width));
    }
}

/// As for Memcheck, quotient and remainder are wholly open.
void Flow::follow_division() {
    const Number divisor = number(first());
    Operand dividend{.kind = Operand::Kind::general, .size = first().size};
    const Taint taint = either(bits(dividend), divisor.taint);
    if (first().size < 4 || !taint) return;
    result_ = &operation_.all[1];
    bits_ = second_bits_ = taint.with(low_bits(8 * first().size));
}

/// It is open if an open bit comes before the first that is known to be set.
void Flow::follow_bit_search() {
    const Number source = number(last());
    const std::uint64_t before = (source.least() ^ (source.least() - 1)) & source.all;
    if ((source.taint.parts & before) != 0) bits_ = source.taint.with(0x1f);
}

}  // namespace

std::optional<Misuse> find_misuse(const Operation& operation, Context& context, Taints& taints) {
    using enum abi::MemoryError::Kind;
    if (operation.family == Operation::Family::jump_if && taints.is_undecided(operation.condition))
        return Misuse{uninitialised_branch, taints.undecided.origin};
    Taint address;
    for (const Operand& operand : operation.operands()) {
        if (operand.kind != Operand::Kind::memory) continue;
        address = either(address,
                         either(taints.of(operand.memory.base), taints.of(operand.memory.index)));
    }
    if (!address &&
        (operation.mnemonic == ZYDIS_MNEMONIC_JMP || operation.mnemonic == ZYDIS_MNEMONIC_CALL))
        address = taints.bits_of(operation.all[0], context);
    if (!address) return std::nullopt;
    return Misuse{uninitialised_address, address.origin};
}

void propagate(const Operation& operation, Context& context, Taints& taints) {
    Flow(operation, context, taints).carry_out();
}

void clear_results(const Operation& operation, Context& context, Taints& taints, bool with_memory) {
    for (const Operand& operand : operation.operands()) {
        if (operand.writes && (with_memory || !operand.is_memory()))
            taints.set_bits(operand, context, {});
    }
    if (operation.changes_flags) taints.undecided = {};
}

}  // namespace branchfuzz::runtime::check
