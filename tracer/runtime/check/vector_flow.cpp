#include "tracer/runtime/check/vector_flow.h"

#include <algorithm>
#include <string_view>

#include "tracer/runtime/check/number_taints.h"

namespace branchfuzz::runtime::check {
namespace {

enum class Rule : std::uint8_t {
    none,
    move,
    /// Each lane of the result depends on that lane of each source, or only of the last.
    lanes,
    converted_lanes,
    /// A lane is tainted only if it is in all sources, or if the other is a constant in memory that
    /// changes few bits, as for a sign.
    bitwise,
    compare,
    broadcast,
    extract,
    shift_down,
    shuffle_dwords,
    unpack_low,
    unpack_high,
    byte_signs,
};

/// By how a mnemonic starts, without its V. The first that fits counts.
constexpr auto kRules = std::to_array<std::pair<std::string_view, Rule>>({
    // clang-format off
    {"movup", Rule::move}, {"movap", Rule::move}, {"movdq", Rule::move}, {"movq", Rule::move},
    {"movddup", Rule::broadcast}, {"movd", Rule::move}, {"movss", Rule::move},
    {"movsd", Rule::move}, {"lddqu", Rule::move}, {"movnt", Rule::move},
    {"pbroadcast", Rule::broadcast}, {"broadcast", Rule::broadcast}, {"extract", Rule::extract},
    {"pextr", Rule::extract}, {"psrldq", Rule::shift_down}, {"pshufd", Rule::shuffle_dwords},
    {"punpckl", Rule::unpack_low}, {"punpckh", Rule::unpack_high}, {"unpckl", Rule::unpack_low},
    {"unpckh", Rule::unpack_high}, {"pmovmskb", Rule::byte_signs}, {"comis", Rule::compare},
    {"ucomis", Rule::compare}, {"pmovsx", Rule::converted_lanes}, {"pmovzx", Rule::converted_lanes},
    {"cvt", Rule::converted_lanes}, {"sqrt", Rule::converted_lanes}, {"pabs", Rule::converted_lanes},
    {"phminposuw", Rule::converted_lanes}, {"padd", Rule::lanes}, {"psub", Rule::lanes},
    {"pmull", Rule::lanes}, {"pmaxs", Rule::lanes}, {"pmins", Rule::lanes}, {"pmaxu", Rule::bitwise},
    {"pminu", Rule::bitwise}, {"pcmpeq", Rule::lanes}, {"pcmpgt", Rule::lanes},
    {"psadbw", Rule::lanes}, {"pmaddwd", Rule::lanes}, {"pxor", Rule::lanes}, {"xorp", Rule::lanes},
    {"add", Rule::lanes}, {"sub", Rule::lanes}, {"mul", Rule::lanes}, {"div", Rule::lanes},
    {"max", Rule::lanes}, {"min", Rule::lanes}, {"fmadd", Rule::lanes}, {"por", Rule::bitwise},
    {"pand", Rule::bitwise}, {"andp", Rule::bitwise}, {"orp", Rule::bitwise},
    // clang-format on
});

class VectorFlow {
public:
    using Operand = Operation::Operand;

    VectorFlow(const Operation& operation, Context& context, Taints& taints)
        : context_(context),
          taints_(taints),
          name_(ZydisMnemonicGetString(operation.mnemonic)),
          operands_(operation.operands().first(operation.visible)) {
        if (name_.starts_with('v')) name_.remove_prefix(1);
        if (operands_.back().kind == Operand::Kind::immediate) {
            immediate_ = operands_.back().memory.displacement;
            operands_ = operands_.first(operands_.size() - 1);
        }
    }

    VectorResult result();

private:
    [[nodiscard]] const Operand& first() const { return operands_.front(); }
    [[nodiscard]] const Operand& last() const { return operands_.back(); }
    [[nodiscard]] const Operand& left() const { return operands_[operands_.size() == 3 ? 1 : 0]; }
    Taint bytes(const Operand& operand) { return taints_.bytes_of(operand, context_); }
    /// Zydis gives only the size of the part that is used.
    Taint whole(Operand operand) {
        if (operand.kind == Operand::Kind::vector) operand.size = 64;
        return bytes(operand);
    }
    [[nodiscard]] bool is_scalar() const {
        return name_.ends_with("ss") || (name_.ends_with("sd") && !name_.starts_with('p')) ||
               name_.ends_with("2si");
    }

    Taint by_lanes(const Operand& source);
    Taint combine_lanes();
    Taint combine_bitwise();
    Taint unpack(bool is_high);
    /// Lane `i` of the result, of `size` bytes, is lane `from(i)` of the source.
    Taint rearrange(const Taint& source, unsigned size, auto from) const {
        Taint result = source.with(0);
        for (unsigned i = 0; size != 0 && i < first().size / size; ++i) {
            const unsigned at = from(i) * size;
            if (at < 64) result.parts |= (source.parts >> at & low_bits(size)) << i * size;
        }
        return result;
    }

    Context& context_;
    Taints& taints_;
    std::string_view name_;
    /// Those in the assembly text, but for an immediate.
    std::span<const Operand> operands_;
    std::uint8_t immediate_ = 0;
};

/// A lane of the result is tainted if any byte of the source's is.
Taint VectorFlow::by_lanes(const Operand& source) {
    const Taint taint = bytes(source);
    const unsigned from = std::max<unsigned>(source.element_size, 1);
    const unsigned to = std::max<unsigned>(first().element_size, 1);
    if (is_scalar()) return taint.with((taint.parts & low_bits(from)) != 0 ? low_bits(to) : 0);
    // Sums of several lanes keep their places, and conversions their order.
    const bool keeps_places = name_.starts_with("psad") || name_.starts_with("pmadd");
    const unsigned step = name_ == "phminposuw" ? source.size : keeps_places ? to : from;
    Taint result = taint.with(0);
    for (unsigned i = 0; i * step < source.size && i * to < 64; ++i) {
        if ((taint.parts >> i * step & low_bits(step)) != 0) result.parts |= low_bits(to) << i * to;
    }
    return result;
}

Taint VectorFlow::combine_lanes() {
    const bool cancels =
        name_.starts_with("psub") || name_.starts_with("pcmp") || name_.find("xor") <= 1;
    if (cancels && !last().is_memory() && left().reg == last().reg) return {};
    const bool is_bytewise = name_.find("xor") <= 1;
    Taint result;
    for (const Operand& source : operands_) {
        if (!source.reads) continue;
        const Taint own = is_bytewise ? bytes(source) : by_lanes(source);
        result = either(result, own).with(result.parts | own.parts);
    }
    return result;
}

Taint VectorFlow::combine_bitwise() {
    const Taint one = bytes(left());
    std::uint64_t open = bytes(last()).parts;
    std::array<std::uint8_t, 64> mask{};
    if (name_.starts_with("andp") && last().kind == Operand::Kind::memory && open == 0 &&
        read_guest(Operation::address_of(last(), context_), mask.data(), last().size)) {
        for (unsigned i = 0; i < mask.size(); ++i) open |= std::uint64_t{mask[i] >= 0x7f} << i;
    }
    return one.with(name_.starts_with("pandn") ? 0 : one.parts & open);
}

Taint VectorFlow::unpack(bool is_high) {
    const char letter = name_[name_.starts_with('p') ? 7 : name_.size() - 1];
    const bool is_float = !name_.starts_with('p');
    const unsigned size = letter == 'b'                      ? 1
                          : letter == 'w'                    ? 2
                          : letter == (is_float ? 's' : 'd') ? 4
                                                             : 8;
    const unsigned lanes = 16 / size;
    const auto from_side = [&](const Operand& source, unsigned side) {
        return rearrange(whole(source), size, [&](unsigned i) {
            return i % 2 != side
                       ? 64
                       : (i / lanes * lanes) + (i % lanes / 2) + (is_high ? lanes / 2 : 0);
        });
    };
    const Taint even = from_side(left(), 0);
    const Taint odd = from_side(last(), 1);
    return either(even, odd).with(even.parts | odd.parts);
}

VectorResult VectorFlow::result() {
    const auto rule = std::ranges::find_if(
        kRules, [&](const auto& each) { return name_.starts_with(each.first); });
    switch (rule != kRules.end() ? rule->second : Rule::none) {
        case Rule::none: return {};
        case Rule::move: return {bytes(last())};
        case Rule::lanes: return {combine_lanes()};
        case Rule::converted_lanes: return {by_lanes(last())};
        case Rule::bitwise: return {combine_bitwise()};
        case Rule::compare: {
            const Taint taint = either(bytes(first()), bytes(last()));
            return {.undecided = taint.with(taint ? kBelow | kEqual | kBelowOrEqual | kParity : 0)};
        }
        case Rule::broadcast:
            if (name_ == "movddup" && first().size > 16) return {};
            return {rearrange(bytes(last()),
                              last().is_memory() ? last().size : first().element_size,
                              [](unsigned) { return 0; })};
        case Rule::extract: {
            const unsigned size = name_ == "pextrb" ? 1 : name_ == "pextrw" ? 2 : first().size;
            const unsigned lanes = size < 16 ? 16 / size : last().size / size;
            return {rearrange(whole(last()), size,
                              [&](unsigned i) { return i == 0 ? immediate_ & (lanes - 1) : 64; })};
        }
        case Rule::shift_down:
            return {rearrange(bytes(last()), 1, [&](unsigned i) {
                return (i % 16) + immediate_ < 16 ? i + immediate_ : 64;
            })};
        case Rule::shuffle_dwords:
            return {rearrange(bytes(last()), 4, [&](unsigned i) {
                return (i / 4 * 4) + (immediate_ >> 2 * (i % 4) & 3);
            })};
        case Rule::unpack_low: return {unpack(false)};
        case Rule::unpack_high: return {unpack(true)};
        case Rule::byte_signs: return {.bits = bytes(last())};
    }
    return {};
}

}  // namespace

VectorResult follow_vectors(const Operation& operation, Context& context, Taints& taints) {
    const bool has_vector =
        std::ranges::count(operation.operands().first(operation.visible),
                           Operation::Operand::Kind::vector, &Operation::Operand::kind) != 0;
    if (!has_vector || operation.mnemonic == ZYDIS_MNEMONIC_INVALID) return {};
    return VectorFlow(operation, context, taints).result();
}

}  // namespace branchfuzz::runtime::check
