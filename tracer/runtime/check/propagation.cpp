#include "tracer/runtime/check/propagation.h"

#include <algorithm>
#include <bit>

#include "tracer/runtime/check/number_taints.h"

namespace branchfuzz::runtime::check {
namespace {

using Operand = Operation::Operand;

bool is_one_of(ZydisMnemonic mnemonic, std::initializer_list<ZydisMnemonic> list) {
    return std::ranges::find(list, mnemonic) != list.end();
}

/// Works out the taints of one instruction's results, before any of them is set.
class Flow {
public:
    Flow(const Operation& operation, Context& context, Taints& taints)
        : operation_(operation), context_(context), taints_(taints) {}

    void carry_out() {
        if (!follow_move() && !follow_arithmetic()) follow_vectors();
        clear_results(operation_, context_, taints_, true);
        if (bits_) taints_.set_bits(*result_, context_, bits_);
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
    [[nodiscard]] bool is_open(std::uint8_t condition) const {
        return (taints_.undecided.parts >> condition / 2 & 1) != 0;
    }

    Taint bits(const Operand& operand) { return taints_.bits_of(operand, context_); }
    Taint bytes(const Operand& operand) { return taints_.bytes_of(operand, context_); }
    Number number(const Operand& operand);
    Number sum_in(const Mem& memory);

    bool follow_move();
    void follow_choice();
    bool follow_arithmetic();
    void follow_shift(const Number& value, const Number& count);
    void follow_vectors();
    void follow_unpacking(unsigned element, bool is_high);

    void give(const Number& result, std::uint8_t conditions) {
        if (first().writes) bits_ = result.taint;
        undecided_ = result.taint.with(conditions);
    }

    const Operation& operation_;
    Context& context_;
    Taints& taints_;
    const Operand* result_ = &first();
    Taint bits_;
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
                bits_ = taints_.undecided.with(is_open(operation_.condition) ? 1 : 0);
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
    if (is_open(operation_.condition)) {
        bits_ = taints_.undecided.with((kept.value ^ other.value) | kept.taint.parts |
                                       other.taint.parts);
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

void Flow::follow_vectors() {
    const ZydisMnemonic mnemonic = operation_.mnemonic;
    const auto whole = [&](Taint taint) { return taint.with(taint ? ~std::uint64_t{0} : 0); };
    // clang-format off
    if (is_one_of(mnemonic, {
            ZYDIS_MNEMONIC_MOVUPS, ZYDIS_MNEMONIC_MOVAPS, ZYDIS_MNEMONIC_MOVUPD, ZYDIS_MNEMONIC_MOVAPD,
            ZYDIS_MNEMONIC_MOVDQU, ZYDIS_MNEMONIC_MOVDQA, ZYDIS_MNEMONIC_MOVD, ZYDIS_MNEMONIC_MOVQ,
            ZYDIS_MNEMONIC_MOVSS, ZYDIS_MNEMONIC_MOVSD, ZYDIS_MNEMONIC_VMOVUPS, ZYDIS_MNEMONIC_VMOVAPS,
            ZYDIS_MNEMONIC_VMOVUPD, ZYDIS_MNEMONIC_VMOVAPD, ZYDIS_MNEMONIC_VMOVDQU,
            ZYDIS_MNEMONIC_VMOVDQA, ZYDIS_MNEMONIC_VMOVDQU8, ZYDIS_MNEMONIC_VMOVDQU32,
            ZYDIS_MNEMONIC_VMOVDQU64, ZYDIS_MNEMONIC_VMOVDQA64, ZYDIS_MNEMONIC_VMOVD,
            ZYDIS_MNEMONIC_VMOVQ, ZYDIS_MNEMONIC_VMOVSS, ZYDIS_MNEMONIC_VMOVSD})) {
        bytes_ = bytes(last());
    } else if (is_one_of(mnemonic, {
            ZYDIS_MNEMONIC_PADDB, ZYDIS_MNEMONIC_PADDW, ZYDIS_MNEMONIC_PADDD, ZYDIS_MNEMONIC_PADDQ,
            ZYDIS_MNEMONIC_PXOR, ZYDIS_MNEMONIC_VPADDD, ZYDIS_MNEMONIC_VPADDQ, ZYDIS_MNEMONIC_VPXOR})) {
        const Taint one = bytes(left());
        const Taint other = bytes(last());
        if (!is_with_itself()) bytes_ = either(one, other).with(one.parts | other.parts);
    } else if (is_one_of(mnemonic, {
            ZYDIS_MNEMONIC_ADDSD, ZYDIS_MNEMONIC_SUBSD, ZYDIS_MNEMONIC_MULSD, ZYDIS_MNEMONIC_DIVSD,
            ZYDIS_MNEMONIC_ADDSS, ZYDIS_MNEMONIC_SUBSS, ZYDIS_MNEMONIC_MULSS, ZYDIS_MNEMONIC_DIVSS})) {
        bytes_ = whole(either(bytes(first()), bytes(last())));
    } else if (is_one_of(mnemonic, {
            ZYDIS_MNEMONIC_CVTSI2SD, ZYDIS_MNEMONIC_CVTSI2SS, ZYDIS_MNEMONIC_CVTSS2SD,
            ZYDIS_MNEMONIC_CVTSD2SS, ZYDIS_MNEMONIC_CVTTSD2SI, ZYDIS_MNEMONIC_CVTTSS2SI})) {
        bytes_ = whole(bytes(last()));
    } else if (is_one_of(mnemonic, {
            ZYDIS_MNEMONIC_COMISD, ZYDIS_MNEMONIC_UCOMISD, ZYDIS_MNEMONIC_COMISS,
            ZYDIS_MNEMONIC_UCOMISS, ZYDIS_MNEMONIC_VCOMISD, ZYDIS_MNEMONIC_VUCOMISD,
            ZYDIS_MNEMONIC_VCOMISS, ZYDIS_MNEMONIC_VUCOMISS})) {
        const Taint taint = either(bytes(first()), bytes(last()));
        undecided_ = taint.with(taint ? kBelow | kEqual | kBelowOrEqual | kParity : 0);
    }
    // clang-format on
    switch (mnemonic) {
        case ZYDIS_MNEMONIC_PSRLDQ:
            bytes_ = bytes(first());
            bytes_.parts >>= std::min<std::uint64_t>(last().memory.displacement & 0xff, 16);
            break;
        case ZYDIS_MNEMONIC_PUNPCKLBW: follow_unpacking(1, false); break;
        case ZYDIS_MNEMONIC_PUNPCKHBW: follow_unpacking(1, true); break;
        case ZYDIS_MNEMONIC_PUNPCKLWD: follow_unpacking(2, false); break;
        case ZYDIS_MNEMONIC_PUNPCKHWD: follow_unpacking(2, true); break;
        case ZYDIS_MNEMONIC_PUNPCKLDQ: follow_unpacking(4, false); break;
        case ZYDIS_MNEMONIC_PUNPCKHDQ: follow_unpacking(4, true); break;
        default: break;
    }
}

/// It is how compilers widen the elements of a vector.
void Flow::follow_unpacking(unsigned element, bool is_high) {
    if (first().kind != Operand::Kind::vector) return;
    Operand whole = first();
    whole.size = 16;
    const Taint source = bytes(whole);
    bytes_ = source.with(0);
    for (unsigned at = 0; at < 8; at += element)
        bytes_.parts |= (source.parts >> (at + (is_high ? 8 : 0)) & low_bits(element)) << 2 * at;
}

}  // namespace

std::optional<Misuse> find_misuse(const Operation& operation, Context& context, Taints& taints) {
    using enum abi::MemoryError::Kind;
    if (operation.family == Operation::Family::jump_if &&
        (taints.undecided.parts >> operation.condition / 2 & 1) != 0)
        return Misuse{uninitialised_branch, taints.undecided.origin};
    Taint address;
    for (const Operand& operand : operation.operands()) {
        if (operand.kind != Operand::Kind::memory) continue;
        address = either(address,
                         either(taints.of(operand.memory.base), taints.of(operand.memory.index)));
    }
    if (!address && is_one_of(operation.mnemonic, {ZYDIS_MNEMONIC_JMP, ZYDIS_MNEMONIC_CALL}))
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
