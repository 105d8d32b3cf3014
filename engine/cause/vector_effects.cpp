/// The effects of the SSE and AVX instructions that move bytes, or work on each lane by itself.
#include <algorithm>

#include "engine/cause/effects.h"

namespace branchfuzz {
namespace {

constexpr unsigned kLane = 16;

bool is_vector(Part part) {
    return !part.is_memory() && part.offset >= register_file::kVectors;
}

/// In bytes, from the last letters of an integer instruction's name, or of a floating-point one's.
unsigned element_of(std::string_view name) {
    if (!name.starts_with('p')) return name.ends_with('d') ? 8 : 4;
    return 1U << std::min<std::size_t>(std::string_view("bwdq").find(name.back()), 3);
}

class VectorBuilder {
public:
    VectorBuilder(const Operands& operands, Effects& effects);

    bool build();

private:
    [[nodiscard]] bool is(std::initializer_list<std::string_view> prefixes) const {
        return std::ranges::any_of(
            prefixes, [&](std::string_view prefix) { return name_.starts_with(prefix); });
    }
    /// Bytes `at` of the result are those at `from_at` in `from`.
    void copy(unsigned at, Part from, unsigned from_at, unsigned size) {
        if (from.size != 0) effects_.link({to_.piece(at, size), from.piece(from_at, size)});
    }
    bool add_whole_moves();
    bool add_partial_moves();
    bool add_widening();
    bool add_shuffles();
    void add_pack();
    void add_unpack();
    void add_shuffle();
    void add_byte_shift();
    bool add_lanes();
    void add_scalar();
    void add_bit_shift();
    void add_sign_bits(unsigned element);

    const Operands& operands_;
    Effects& effects_;
    std::string_view name_;
    unsigned constant_;
    Part to_;
    /// With two sources, the first is the result's register unless the instruction names another.
    Part first_;
    Part last_;
};

VectorBuilder::VectorBuilder(const Operands& operands, Effects& effects)
    : operands_(operands),
      effects_(effects),
      name_(operands.name.substr(operands.name.starts_with('v') ? 1 : 0)),
      constant_(operands.constant.value_or(0) & 0xff) {
    const std::size_t count = operands.visible - (operands.constant ? 1 : 0);
    // Zydis gives some operands only the size of the part that is used.
    const auto whole = [&](std::size_t index) {
        const Part part = operands.parts[index];
        return is_vector(part)
                   ? part.piece(0, ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64,
                                                         operands.given[index]->reg.value) /
                                       8)
                   : part;
    };
    to_ = whole(0);
    first_ = whole(count > 2 ? 1 : 0);
    last_ = whole(count - 1);
}

bool VectorBuilder::add_whole_moves() {
    const bool is_scalar =
        name_ == "movd" || name_ == "movq" ||
        ((name_ == "movss" || name_ == "movsd") && (to_.is_memory() || last_.is_memory()));
    if (!is_scalar && !is({"movdq", "movap", "movup", "movnt", "lddqu"})) return false;
    const unsigned size = !is_scalar ? to_.size : name_ == "movd" || name_ == "movss" ? 4 : 8;
    copy(0, last_, 0, size);
    if (operands_.decoded.avx.mask.reg > ZYDIS_REGISTER_K0)
        effects_.masked_lane = operands_.given[0]->element_size / 8;
    return true;
}

bool VectorBuilder::add_partial_moves() {
    // The result is the first source, but for one piece.
    const auto replace = [&](unsigned at, unsigned from_at, unsigned size) {
        copy(0, first_, 0, at);
        copy(at, last_, from_at, size);
        copy(at + size, first_, at + size, to_.size - at - size);
    };
    const unsigned element = element_of(name_);
    if (is({"movhp", "movlp"}) && to_.is_memory()) {
        copy(0, last_, is({"movhp"}) ? 8 : 0, 8);
    } else if (is({"movhp", "movlhps", "movlp", "movhlps"})) {
        replace(is({"movhp", "movlhps"}) ? 8 : 0, is({"movhlps"}) ? 8 : 0, 8);
    } else if (name_ == "movss" || name_ == "movsd") {
        replace(0, 0, element);
    } else if (is({"pinsr"})) {
        replace(constant_ * element % kLane, 0, element);
    } else if (is({"pextr"})) {
        copy(0, last_, constant_ * element % kLane, element);
    } else if (is({"inserti", "insertf"})) {
        replace(constant_ * last_.size % to_.size, 0, last_.size);
    } else if (is({"extracti", "extractf"})) {
        copy(0, last_, constant_ * to_.size % last_.size, to_.size);
    } else {
        return false;
    }
    return true;
}

bool VectorBuilder::add_widening() {
    if (is({"pmovzx", "pmovsx"})) {
        const unsigned narrow = element_of(name_.substr(0, name_.size() - 1));
        const unsigned wide = element_of(name_);
        for (unsigned i = 0; i < to_.size / wide; ++i) copy(i * wide, last_, i * narrow, narrow);
        return true;
    }
    if (!is({"pbroadcast", "broadcasts", "movddup"})) return false;
    const unsigned element = name_ == "movddup" ? 8 : element_of(name_);
    for (unsigned at = 0; at < to_.size; at += element) copy(at, last_, 0, element);
    return true;
}

/// Each lane of the result has the first source's elements at half their size, and then the last's.
void VectorBuilder::add_pack() {
    const unsigned narrow = element_of(name_);
    for (unsigned at = 0; at < to_.size; at += narrow) {
        const Part from = at % kLane < kLane / 2 ? first_ : last_;
        const unsigned from_at = (at / kLane * kLane) + (at % (kLane / 2) * 2);
        // Compilers clear the upper half first, so that nothing saturates.
        copy(at, from, from_at, narrow);
    }
}

void VectorBuilder::add_unpack() {
    const unsigned element = is({"punpck"}) ? element_of(name_.substr(0, 8)) : element_of(name_);
    const unsigned half = is({"punpckh", "unpckh"}) ? kLane / 2 : 0;
    for (unsigned at = 0; at < to_.size; at += 2 * element) {
        const unsigned from_at = (at / kLane * kLane) + half + (at % kLane / 2);
        copy(at, first_, from_at, element);
        copy(at + element, last_, from_at, element);
    }
}

void VectorBuilder::add_shuffle() {
    const bool is_of_words = name_.ends_with('w');
    const unsigned element = is_of_words ? 2 : name_ == "shufpd" ? 8 : 4;
    const unsigned start = name_ == "pshufhw" ? 8 : 0;
    const unsigned bits = element == 8 ? 1 : 2;
    for (unsigned lane = 0; lane < to_.size; lane += kLane) {
        for (unsigned i = 0; i < 1U << bits; ++i) {
            const unsigned choice = constant_ >> (i * bits) & ((1U << bits) - 1);
            const Part from = is({"shuf"}) && i < bits ? first_ : last_;
            copy(lane + start + (i * element), from, lane + start + (choice * element), element);
        }
        if (is_of_words) copy(lane + 8 - start, last_, lane + 8 - start, 8);
    }
}

void VectorBuilder::add_byte_shift() {
    const unsigned count = std::min(constant_, kLane);
    for (unsigned lane = 0; lane < to_.size; lane += kLane) {
        if (name_ == "pslldq") {
            copy(lane + count, last_, lane, kLane - count);
        } else {
            copy(lane, last_, lane + count, kLane - count);
        }
        if (name_ == "palignr") copy(lane + kLane - count, first_, lane, count);
    }
}

bool VectorBuilder::add_shuffles() {
    if (is({"pack"})) {
        add_pack();
    } else if (is({"punpck", "unpck"})) {
        add_unpack();
    } else if (is({"pshufd", "pshuflw", "pshufhw", "shufp"})) {
        add_shuffle();
    } else if (is({"pslldq", "psrldq", "palignr"})) {
        add_byte_shift();
    } else {
        return false;
    }
    return true;
}

/// The result has a bit for each element.
void VectorBuilder::add_sign_bits(unsigned element) {
    for (const Part from : {first_, last_}) {
        for (unsigned i = 0; from != to_ && i < from.size / element; ++i)
            effects_.link({to_.piece(i / 8, 1), from.piece(i * element, element), Link::Rule::mix,
                           static_cast<int>(1U << (i % 8))});
    }
}

void VectorBuilder::add_scalar() {
    const unsigned element = element_of(name_);
    const bool has_one_source = is({"cvt", "sqrt", "round"});
    const unsigned source = is({"cvtss", "cvtsi"}) ? 4 : is({"cvtsd"}) ? 8 : element;
    effects_.link({to_.piece(0, element), last_.piece(0, is_vector(last_) ? source : last_.size),
                   Link::Rule::mix});
    if (!has_one_source)
        effects_.link({to_.piece(0, element), first_.piece(0, element), Link::Rule::mix});
}

void VectorBuilder::add_bit_shift() {
    const unsigned element = element_of(name_);
    for (unsigned at = 0; at < to_.size && constant_ < element * 8; at += element)
        effects_.link({to_.piece(at, element), last_.piece(at, element),
                       is({"psll"}) ? Link::Rule::shift_left : Link::Rule::shift_right,
                       static_cast<int>(constant_)});
}

bool VectorBuilder::add_lanes() {
    const bool is_bitwise = is({"pxor", "por", "pand", "xorp", "orp", "andp", "andnp"});
    if (first_ == last_ && !operands_.constant && is({"pxor", "xorp", "psub", "pcmp", "pandn"}))
        return true;
    if (is({"pmovmsk", "movmsk"}) ||
        (!is_vector(to_) && is({"pcmpeq", "pcmp", "ptest"}) && name_ != "ptest" &&
         name_.find("str") == std::string_view::npos)) {
        add_sign_bits(element_of(name_));
        return true;
    }
    const bool is_scalar = name_.ends_with("ss") || name_.ends_with("sd") || is({"cvtsi2"});
    if (is_vector(to_) && is_scalar && !is({"p", "comi", "ucomi"})) {
        add_scalar();
        return true;
    }
    if (operands_.constant && is({"psll", "psrl"}) && is_vector(to_)) {
        add_bit_shift();
        return true;
    }
    if (!is_vector(to_) || name_.find("str") != std::string_view::npos ||
        (!is_bitwise && !is({"padd", "psub", "pmin", "pmax", "pcmp", "pmull", "pmulh", "pavg",
                             "psll", "psrl", "psra", "addp", "subp", "mulp", "divp"})))
        return false;
    const unsigned element = is_bitwise ? to_.size : element_of(name_);
    for (const Part from : {operands_.constant ? last_ : first_, last_}) {
        for (unsigned at = 0; at + element <= std::min(to_.size, from.size); at += element)
            effects_.link({to_.piece(at, element), from.piece(at, element),
                           is_bitwise ? Link::Rule::copy : Link::Rule::mix});
    }
    return true;
}

bool VectorBuilder::build() {
    const bool moves = add_whole_moves() || add_partial_moves() || add_widening() || add_shuffles();
    if (!moves && !add_lanes()) return false;
    if (moves) effects_.kind = Effects::Kind::moves;
    effects_.overwrite(to_, operands_.name.starts_with('v'));
    return true;
}

}  // namespace

bool add_vector_effects(const Operands& operands, Effects& effects) {
    const auto visible = std::span(operands.parts).first(operands.visible);
    return std::ranges::any_of(visible, is_vector) && VectorBuilder(operands, effects).build();
}

}  // namespace branchfuzz
