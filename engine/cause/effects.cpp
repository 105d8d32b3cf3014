#include "engine/cause/effects.h"

#include <algorithm>

namespace branchfuzz {
namespace {

using Rule = Link::Rule;
namespace file = register_file;

constexpr Part kFlagsPart{.offset = file::kFlags, .size = 1};
constexpr Part kSubjectPart{.offset = file::kSubject, .size = 8};

Part general_part(int number, unsigned size = 8) {
    return Part{}.piece(number * 8, size);
}

/// A pop counts as -1.
int x87_pushes(std::string_view name) {
    if ((name.starts_with("fld") && name != "fldcw" && name != "fldenv") || name == "fild")
        return 1;
    if (name.ends_with("pp")) return -2;
    return name.ends_with('p') && name != "fnop" ? -1 : 0;
}

Part part_of(ZydisRegister name, unsigned size) {
    const int id = static_cast<unsigned char>(ZydisRegisterGetId(name));
    switch (ZydisRegisterGetClass(name)) {
        case ZYDIS_REGCLASS_XMM:
        case ZYDIS_REGCLASS_YMM:
        case ZYDIS_REGCLASS_ZMM: return Part{}.piece(file::kVectors + (id * 64), size);
        case ZYDIS_REGCLASS_MASK: return Part{}.piece(file::kMasks + (id * 8), size);
        case ZYDIS_REGCLASS_X87:
        case ZYDIS_REGCLASS_MMX: return Part{}.piece(file::kX87 + id, 1);
        default: break;
    }
    const int number = general_number(name);
    return number >= 0 ? general_part(number).piece(is_high_byte(name) ? 1 : 0, size) : Part{};
}

bool is_stack_pointer(Part part) {
    return !part.is_memory() && part.offset == file::kStackPointer && part.size != 0;
}

void note_accesses(const Decoded& instruction, Effects& effects) {
    std::size_t count = 0;
    for (const ZydisDecodedOperand& operand : instruction.operands()) {
        if (!is_accessed(operand) || count == effects.accesses.size()) continue;
        Effects::Access& access = effects.accesses[count++];
        for (const ZydisRegister name : {operand.mem.base, operand.mem.index}) {
            if (general_number(name) >= 0 && name != ZYDIS_REGISTER_RSP)
                access.registers |= 1U << general_number(name);
        }
        const bool has_index = operand.mem.index != ZYDIS_REGISTER_NONE;
        access.is_by_rsp = operand.mem.base == ZYDIS_REGISTER_RSP && !has_index;
        access.is_by_rbp = operand.mem.base == ZYDIS_REGISTER_RBP && !has_index;
    }
}

class EffectsBuilder {
public:
    explicit EffectsBuilder(const Decoded& instruction) : operands_(instruction) {
        note_accesses(instruction, effects_);
    }

    Effects build();

private:
    [[nodiscard]] Part part(std::size_t index) const {
        return index < operands_.parts.size() ? operands_.parts[index] : Part{};
    }
    [[nodiscard]] bool has_equal_sources() const {
        const std::size_t count = operands_.visible;
        return count >= 2 && part(count - 1).size != 0 && part(count - 1) == part(count - 2);
    }
    [[nodiscard]] std::vector<Part> sources() const;
    void set(Part to, Part from, Rule rule = Rule::copy, int count = 0,
             std::uint64_t mask = UINT64_MAX);
    bool add_by_category();
    bool add_integer_effects();
    void add_move(bool extends_sign);
    void add_string();
    void add_x87();
    void add_bitwise();
    void add_shift(Rule rule);
    void add_address();
    void add_all(Rule rule);
    void add_flags();

    Operands operands_;
    Effects effects_;
    const Decoded& decoded_ = operands_.decoded;
};

std::vector<Part> EffectsBuilder::sources() const {
    std::vector<Part> read;
    const bool is_constant =
        has_equal_sources() &&
        (operands_.name == "xor" || operands_.name == "sub" || operands_.name == "sbb");
    for (std::size_t i = 0; i < operands_.parts.size() && !is_constant; ++i) {
        if (is_read(*operands_.given[i])) read.push_back(part(i));
    }
    if (decoded_.cpu_flags != nullptr && decoded_.cpu_flags->tested != 0)
        read.push_back(kFlagsPart);
    return read;
}

void EffectsBuilder::set(Part to, Part from, Rule rule, int count, std::uint64_t mask) {
    effects_.overwrite(to);
    effects_.link({to, from, rule, count, mask});
}

void EffectsBuilder::add_all(Rule rule) {
    for (std::size_t i = 0; i < operands_.parts.size(); ++i) {
        if (!is_written(*operands_.given[i])) continue;
        effects_.overwrite(part(i), decoded_.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY);
        for (const Part from : sources())
            effects_.link({part(i), from, from == kFlagsPart ? Rule::mix : rule});
    }
}

void EffectsBuilder::add_move(bool extends_sign) {
    effects_.kind = Effects::Kind::moves;
    const Part to = part(0);
    const Part from = part(1);
    effects_.overwrite(to);
    effects_.link({to.piece(0, from.size), from});
    if (extends_sign && from.size != 0 && to.size > from.size)
        effects_.link({to.piece(from.size, to.size - from.size), from.piece(from.size - 1, 1),
                       Rule::mix, 0, 0x80});
}

void EffectsBuilder::add_string() {
    constexpr int kRcx = 1;
    const bool repeats = (decoded_.attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE |
                                                 ZYDIS_ATTRIB_HAS_REPNE)) != 0;
    const bool writes = is_written(*operands_.given[0]);
    if (!writes) {
        set(kFlagsPart, part(0), Rule::mix);
        effects_.link({kFlagsPart, part(1), Rule::mix});
    } else if (!repeats || !part(0).is_memory()) {
        add_move(false);
    } else {
        effects_.kind =
            part(1).is_memory() ? Effects::Kind::repeats_move : Effects::Kind::repeats_store;
        effects_.units_read |= file::unit_of(0);
        for (const int pointer : {6, 7}) {
            if (((effects_.accesses[0].registers | effects_.accesses[1].registers) >> pointer &
                 1) != 0)
                effects_.link({general_part(pointer), general_part(kRcx), Rule::carry});
        }
        effects_.overwrite(general_part(kRcx));
    }
}

/// The registers are a stack, so a push or a pop renames them all.
void EffectsBuilder::add_x87() {
    constexpr int kDepth = 8;
    const int shift = x87_pushes(operands_.name);
    std::vector<Part> results;
    for (std::size_t i = 0; i < operands_.parts.size(); ++i) {
        if (!is_written(*operands_.given[i]) || part(i).size == 0) continue;
        const bool is_register = !part(i).is_memory() && part(i).offset >= file::kX87;
        if (is_register && part(i).offset + std::min(shift, 0) < file::kX87) continue;
        results.push_back(is_register ? part(i).piece(std::min(shift, 0), 1) : part(i));
        effects_.overwrite(results.back());
        for (const Part from : sources()) effects_.link({results.back(), from, Rule::mix});
    }
    for (int i = 0; i < kDepth && shift != 0; ++i) {
        const Part to = Part{}.piece(file::kX87 + i, 1);
        if (std::ranges::count(results, to) != 0) continue;
        const bool was_there = i - shift >= 0 && i - shift < kDepth;
        set(to, was_there ? to.piece(-shift, 1) : Part{});
    }
}

void EffectsBuilder::add_bitwise() {
    const std::uint64_t constant = operands_.constant.value_or(0);
    if (operands_.constant && operands_.name != "xor") {
        set(part(0), part(0), Rule::copy, 0, operands_.name == "and" ? constant : ~constant);
    } else {
        add_all(Rule::copy);
    }
}

void EffectsBuilder::add_shift(Rule rule) {
    const Part from = part(operands_.visible == 3 ? 1 : 0);
    const Part count = part(operands_.visible - 1);
    set(part(0), from, rule,
        operands_.constant ? static_cast<int>(*operands_.constant % 64) : Link::kNoted);
    if (!operands_.constant) effects_.link({part(0), count.piece(0, 1), Rule::mix});
}

void EffectsBuilder::add_address() {
    const ZydisDecodedOperandMem& address = operands_.given[1]->mem;
    effects_.overwrite(part(0));
    for (const ZydisRegister name : {address.base, address.index}) {
        if (general_number(name) >= 0)
            effects_.link({part(0), general_part(general_number(name)), Rule::carry});
    }
}

void EffectsBuilder::add_flags() {
    const ZydisAccessedFlags* const flags = decoded_.cpu_flags;
    if (flags == nullptr || (flags->modified | flags->undefined) == 0) return;
    const bool tests_bits = operands_.name == "test" || operands_.name == "and";
    effects_.overwrite(kFlagsPart);
    for (const Part from : sources())
        effects_.link({kFlagsPart, from, Rule::mix, 0,
                       tests_bits ? operands_.constant.value_or(UINT64_MAX) : UINT64_MAX});
}

bool EffectsBuilder::add_by_category() {
    const auto stack =
        std::ranges::find_if(operands_.parts.rbegin(), operands_.parts.rend(), &Part::is_memory);
    const Part top = stack != operands_.parts.rend() ? *stack : Part{};
    switch (decoded_.meta.category) {
        case ZYDIS_CATEGORY_COND_BR:
            effects_.kind = Effects::Kind::decides;
            set(kSubjectPart, kFlagsPart, Rule::mix);
            return true;
        case ZYDIS_CATEGORY_STRINGOP: add_string(); return true;
        case ZYDIS_CATEGORY_CMOV:
            add_move(false);
            effects_.kind = Effects::Kind::may_move;
            return true;
        case ZYDIS_CATEGORY_CALL: effects_.overwrite(top); [[fallthrough]];
        case ZYDIS_CATEGORY_UNCOND_BR: set(kSubjectPart, part(0)); break;
        case ZYDIS_CATEGORY_RET: set(kSubjectPart, top); break;
        case ZYDIS_CATEGORY_PUSH: set(top, operands_.visible != 0 ? part(0) : Part{}); break;
        case ZYDIS_CATEGORY_POP: set(operands_.visible != 0 ? part(0) : Part{}, top); break;
        // The dynamic loader saves the vectors so, and puts the same back.
        case ZYDIS_CATEGORY_XSAVE:
        case ZYDIS_CATEGORY_XSAVEOPT:
        case ZYDIS_CATEGORY_NOP:
        case ZYDIS_CATEGORY_WIDENOP:
        case ZYDIS_CATEGORY_PREFETCH: break;
        case ZYDIS_CATEGORY_SYSCALL:
            for (const int number : {0, 1, 11}) effects_.overwrite(general_part(number));
            return true;
        default: return false;
    }
    effects_.kind = Effects::Kind::moves;
    return true;
}

bool EffectsBuilder::add_integer_effects() {
    switch (decoded_.mnemonic) {
        case ZYDIS_MNEMONIC_MOV:
        case ZYDIS_MNEMONIC_MOVNTI:
        case ZYDIS_MNEMONIC_KMOVD:
        case ZYDIS_MNEMONIC_KMOVQ:
        case ZYDIS_MNEMONIC_MOVZX: add_move(false); break;
        case ZYDIS_MNEMONIC_MOVSX:
        case ZYDIS_MNEMONIC_MOVSXD:
        case ZYDIS_MNEMONIC_CBW:
        case ZYDIS_MNEMONIC_CWDE:
        case ZYDIS_MNEMONIC_CDQE: add_move(true); break;
        case ZYDIS_MNEMONIC_XCHG:
            add_move(false);
            set(part(1), part(0));
            break;
        case ZYDIS_MNEMONIC_LEAVE:
            effects_.kind = Effects::Kind::moves;
            set(general_part(5), Part{Part::Space::first_access, 0, 8});
            set(general_part(4), general_part(5));
            break;
        case ZYDIS_MNEMONIC_BSWAP:
        case ZYDIS_MNEMONIC_MOVBE:
            effects_.overwrite(part(0));
            for (unsigned i = 0; i < part(0).size; ++i)
                effects_.link({part(0).piece(i, 1),
                               part(operands_.visible - 1).piece(part(0).size - 1 - i, 1)});
            break;
        case ZYDIS_MNEMONIC_AND:
        case ZYDIS_MNEMONIC_OR:
        case ZYDIS_MNEMONIC_XOR: add_bitwise(); break;
        case ZYDIS_MNEMONIC_NOT:
        case ZYDIS_MNEMONIC_ANDN: add_all(Rule::copy); break;
        case ZYDIS_MNEMONIC_ADD:
        case ZYDIS_MNEMONIC_SUB:
        case ZYDIS_MNEMONIC_INC:
        case ZYDIS_MNEMONIC_DEC:
        case ZYDIS_MNEMONIC_NEG:
            // A frame of a fixed size does not change where the stack pointer comes from.
            if (!is_stack_pointer(part(0)) || !operands_.constant) add_all(Rule::carry);
            break;
        case ZYDIS_MNEMONIC_IMUL: add_all(operands_.visible > 1 ? Rule::carry : Rule::mix); break;
        case ZYDIS_MNEMONIC_LEA: add_address(); break;
        case ZYDIS_MNEMONIC_SHL:
        case ZYDIS_MNEMONIC_SHLX: add_shift(Rule::shift_left); break;
        case ZYDIS_MNEMONIC_SHR:
        case ZYDIS_MNEMONIC_SHRX: add_shift(Rule::shift_right); break;
        case ZYDIS_MNEMONIC_SAR:
        case ZYDIS_MNEMONIC_SARX: add_shift(Rule::shift_signed); break;
        case ZYDIS_MNEMONIC_ROL: add_shift(Rule::rotate_left); break;
        case ZYDIS_MNEMONIC_ROR:
        case ZYDIS_MNEMONIC_RORX: add_shift(Rule::rotate_right); break;
        case ZYDIS_MNEMONIC_BSF:
        case ZYDIS_MNEMONIC_TZCNT: set(part(0), part(1), Rule::lowest_set); break;
        case ZYDIS_MNEMONIC_DIV:
        case ZYDIS_MNEMONIC_IDIV:
            add_all(Rule::mix);
            effects_.overwrite(kSubjectPart);
            effects_.link({kSubjectPart.piece(0, part(0).size), part(0)});
            break;
        default: return false;
    }
    return true;
}

Effects EffectsBuilder::build() {
    if (decoded_.length == 0 || add_by_category()) return std::move(effects_);
    if (decoded_.meta.category == ZYDIS_CATEGORY_X87_ALU) {
        add_x87();
    } else if (!add_integer_effects() && !add_vector_effects(operands_, effects_)) {
        add_all(Rule::mix);
    }
    add_flags();
    return std::move(effects_);
}

}  // namespace

void Effects::overwrite(Part to, bool clears_vector) {
    if (to.size == 0) return;
    if (!to.is_memory()) {
        const bool is_vector = to.offset >= file::kVectors;
        if (is_vector ? clears_vector : to.size == 4 || to.offset >= file::kMasks)
            to.size = is_vector ? 64 : 8;
        units_written |= file::unit_of(to.offset);
    }
    overwritten.push_back(to);
}

// Where the stack lies owes nothing to the input, so no value is followed into rsp.
void Effects::link(const Link& link) {
    if (link.to.size == 0 || link.from.size == 0 || is_stack_pointer(link.from)) return;
    links.push_back(link);
    if (link.rule == Rule::copy)
        links.back().to.size = links.back().from.size = std::min(link.to.size, link.from.size);
    if (!link.to.is_memory()) units_written |= file::unit_of(link.to.offset);
    if (!link.from.is_memory()) units_read |= file::unit_of(link.from.offset);
}

Operands::Operands(const Decoded& instruction)
    : decoded(instruction), name(ZydisMnemonicGetString(instruction.mnemonic)) {
    unsigned accesses = 0;
    for (const ZydisDecodedOperand& operand : instruction.operands()) {
        Part part;
        if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
            if (operand.encoding == ZYDIS_OPERAND_ENCODING_MASK) continue;
            part = part_of(operand.reg.value, std::max(operand.size / 8, 1));
        } else if (is_accessed(operand) && accesses < 2) {
            part = {static_cast<Part::Space>(accesses++), 0,
                    static_cast<std::uint16_t>(operand.size / 8)};
        } else if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            constant = operand.imm.value.u;
        }
        parts.push_back(part);
        given.push_back(&operand);
        if (operand.visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN) ++visible;
    }
}

Effects effects_of(const Decoded& instruction) {
    return EffectsBuilder(instruction).build();
}

}  // namespace branchfuzz
