#include "engine/crash/failure_helpers.h"

#include "tracer/image/decoded.h"

namespace branchfuzz {
namespace {

using HelperRole = Inspection::Role;
using GraphNode = FunctionGraph::Node;

/// What a set of instructions does besides moving values about in its frame.
struct Work {
    void add(const Decoded& instruction, bool has_frame_pointer);
    void add_memory(const ZydisDecodedOperand& operand, bool has_frame_pointer);

    std::size_t instructions = 0;
    std::size_t runtime_calls = 0;
    std::size_t own_calls = 0;
    /// Its other ways to fail.
    std::size_t other_ends = 0;
    bool touches_memory = false;
    bool reads_globals = false;
    bool takes_frame_address = false;
    bool has_constants = false;
    bool adds = false;
    bool computes = false;
};

void Work::add_memory(const ZydisDecodedOperand& operand, bool has_frame_pointer) {
    const ZydisRegister base = operand.mem.base;
    const bool is_in_frame =
        base == ZYDIS_REGISTER_RSP || (base == ZYDIS_REGISTER_RBP && has_frame_pointer);
    const bool is_global = base == ZYDIS_REGISTER_RIP;
    if (!is_accessed(operand)) {
        (is_in_frame ? takes_frame_address : is_global ? has_constants : adds) = true;
    } else if (!is_in_frame || operand.mem.index != ZYDIS_REGISTER_NONE) {
        (is_global && !is_written(operand) ? reads_globals : touches_memory) = true;
    }
}

void Work::add(const Decoded& instruction, bool has_frame_pointer) {
    ++instructions;
    const ZydisDecodedOperand& first = instruction.all_operands[0];
    const bool moves_stack =
        first.type == ZYDIS_OPERAND_TYPE_REGISTER && first.reg.value == ZYDIS_REGISTER_RSP;
    const bool is_branch = instruction.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE;
    if (moves_stack || is_branch || instruction.mnemonic == ZYDIS_MNEMONIC_NOP) return;
    for (const ZydisDecodedOperand& operand : instruction.operands()) {
        if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.segment == ZYDIS_REGISTER_FS)
            continue;
        add_memory(operand, has_frame_pointer);
    }
    switch (instruction.meta.category) {
        case ZYDIS_CATEGORY_DATAXFER:
            has_constants = has_constants || instruction.raw.imm[0].value.u != 0;
            break;
        case ZYDIS_CATEGORY_BINARY:
        case ZYDIS_CATEGORY_LOGICAL: {
            const std::string_view name = ZydisMnemonicGetString(instruction.mnemonic);
            computes = computes || name.ends_with("mul") || name.ends_with("div");
            adds = adds || (name != "cmp" && name != "test" && name != "xor");
            break;
        }
        case ZYDIS_CATEGORY_SHIFT:
        case ZYDIS_CATEGORY_ROTATE:
        case ZYDIS_CATEGORY_SYSCALL: computes = true; break;
        default: break;
    }
}

/// One function, with the instruction at which it has failed.
class Inspector {
public:
    Inspector(CodeGuide& guide, FunctionReader& reader, const Level& level, Callee callee);

    Inspection inspect();

private:
    [[nodiscard]] Location at(std::uint32_t offset) const {
        return level_.site.with_offset(offset);
    }
    [[nodiscard]] bool ends_program(Callee callee) const;
    void read_prologue();
    void find_ways();
    [[nodiscard]] bool is_bare(std::uint32_t way) const;
    [[nodiscard]] bool has_one_end() const;
    [[nodiscard]] Work work_besides_failing();
    [[nodiscard]] HelperRole role_by_work();

    CodeGuide& guide_;
    FunctionReader& reader_;
    const Level& level_;
    const CodeImage& image_;
    bool calls_helper_;
    bool is_fatal_;
    bool has_frame_pointer_ = false;
    FunctionGraph graph_;
    /// If it is fatal: the instructions that are bound to fail, and how many ways lead into them.
    std::set<std::uint32_t> failing_;
    std::size_t ways_ = 0;
    Inspection found_;
};

Inspector::Inspector(CodeGuide& guide, FunctionReader& reader, const Level& level, Callee callee)
    : guide_(guide),
      reader_(reader),
      level_(level),
      image_(guide.image_of(level.site)),
      calls_helper_(callee.is_helper),
      is_fatal_(ends_program(callee)) {
    std::vector<Location> roots{level.entry, level.decision.from, level.decision.to, level.site};
    std::erase_if(roots, [&](Location root) { return root.module != level.site.module; });
    graph_ = reader.read(roots, is_fatal_ ? level.site.offset : kNone);
}

bool Inspector::ends_program(Callee callee) const {
    if (level_.is_call) {
        const std::string name = guide_.callee_of({.site = level_.site, .callee = level_.callee});
        return callee.is_fatal || name == "raise" || name == "kill" || name == "pthread_kill" ||
               reader_.leads_to_no_return(level_.site);
    }
    // A compiler puts a trap after a store that it knows to fail.
    const Instruction failed = instruction_at(image_, level_.site.offset);
    return failed.flow == Flow::trap ||
           (!failed.is_branch() && instruction_at(image_, failed.end()).flow == Flow::trap);
}

void Inspector::read_prologue() {
    if (level_.entry.module != level_.site.module) return;
    for (const Instruction& each : straight_code(image_, level_.entry.offset)) {
        const std::string text = disassemble(image_, each.offset);
        has_frame_pointer_ = has_frame_pointer_ || text == "mov rbp, rsp";
        const bool spills = text.starts_with("mov ") && text.find("[rbp-") < text.find(',');
        if (has_frame_pointer_ && (spills || text == "mov eax, 0x0")) found_.is_unoptimised = true;
    }
}

/// Whether nothing but the failure itself follows, so that two of the source would be merged whole.
bool Inspector::is_bare(std::uint32_t way) const {
    for (int steps = 0; steps < 4 && way != level_.site.offset; ++steps) {
        const GraphNode& node = graph_.nodes.at(way);
        const bool aligns_stack = disassemble(image_, way).starts_with("push ");
        if (node.flow != Flow::jump && !node.is_padding && !aligns_stack) return false;
        way = node.successors.at(0);
    }
    return !found_.is_unoptimised;
}

void Inspector::find_ways() {
    failing_ = graph_.bound_for(level_.site.offset);
    std::set<std::uint32_t> ways;
    for (const auto& [offset, node] : graph_.nodes) {
        if (failing_.contains(offset)) {
            if (node.reference != kNone) found_.references.push_back(node.reference);
            continue;
        }
        for (const std::uint32_t next : node.successors) {
            if (failing_.contains(next)) ways.insert(is_bare(next) ? offset : next);
        }
    }
    ways_ = ways.size();
    const auto [from, to] = level_.decision;
    if (to.module != level_.site.module || !failing_.contains(to.offset) ||
        failing_.contains(from.offset))
        return;
    const bool is_switch = instruction_at(image_, from.offset).flow != Flow::conditional;
    if (!is_switch) found_.check = from;
    const Location way = !is_switch && is_bare(to.offset) ? from : to;
    if ((ways_ > 1 || is_switch) && way != level_.site) found_.way = way;
}

/// One more is allowed if it is of another kind, as where a setting chooses between abort and exit.
bool Inspector::has_one_end() const {
    const auto kind_of = [&](std::uint32_t offset) {
        return std::pair(reader_.callee_at(at(offset)), graph_.nodes.at(offset).target);
    };
    std::size_t others = 0;
    for (const auto& [offset, node] : graph_.nodes) {
        if (!node.successors.empty() || offset == level_.site.offset ||
            guide_.callee_of({.site = at(offset), .callee = reader_.callee_at(at(offset))}) ==
                "__stack_chk_fail")
            continue;
        others += kind_of(offset) == kind_of(level_.site.offset) ? 2 : 1;
    }
    return others <= 1 && ways_ <= 1;
}

Work Inspector::work_besides_failing() {
    Work work;
    // What a tail call leads to is no work of this function's.
    const bool jumps_on =
        !is_fatal_ && instruction_at(image_, level_.site.offset).flow == Flow::jump;
    const FunctionGraph own = jumps_on ? reader_.read({level_.entry}, level_.site.offset) : graph_;
    for (const auto& [offset, node] : own.nodes) {
        if (failing_.contains(offset) || offset == level_.site.offset) continue;
        const Location callee = reader_.callee_at(at(offset));
        const bool is_indirect =
            node.flow == Flow::indirect_jump || node.flow == Flow::indirect_call;
        if (node.successors.empty() && !node.returns) {
            ++work.other_ends;
        } else if (node.is_call() || is_indirect) {
            const bool is_unknown = is_indirect && !node.reads_slot();
            ++(!is_unknown && guide_.runtime().contains(callee) ? work.runtime_calls
                                                                : work.own_calls);
        }
        work.add(Decoded(image_.code_at(offset)), has_frame_pointer_);
    }
    return work;
}

HelperRole Inspector::role_by_work() {
    constexpr std::size_t kMostInstructions = 48;
    const Work work = work_besides_failing();
    found_.has_other_end = work.other_ends != 0;
    found_.has_only_frame = !work.touches_memory && !work.reads_globals && !work.computes;
    if (work.instructions > kMostInstructions || work.touches_memory || work.computes ||
        work.own_calls != 0 || work.other_ends > 1 || (!level_.is_call && !is_fatal_))
        return HelperRole::own_logic;
    if (is_fatal_) {
        // One that has printed something may then ask a setting whether to go on.
        const bool tests_state = work.reads_globals && work.runtime_calls == 0;
        return ways_ == 1 && !tests_state ? HelperRole::tests_argument : HelperRole::own_logic;
    }
    const bool has_own_values = work.reads_globals || work.takes_frame_address ||
                                (!calls_helper_ && (work.has_constants || work.adds));
    return work.runtime_calls == 0 && !has_own_values ? HelperRole::passes_on
                                                      : HelperRole::own_logic;
}

Inspection Inspector::inspect() {
    read_prologue();
    if (is_fatal_) find_ways();
    found_.cannot_return = !graph_.can_return();
    if (graph_.is_partial || level_.entry.module != level_.site.module) return found_;
    found_.role = role_by_work();
    if (is_fatal_ && found_.cannot_return && has_one_end()) found_.role = HelperRole::never_returns;
    return found_;
}

}  // namespace

Inspection inspect(CodeGuide& guide, FunctionReader& reader, const Level& level, Callee callee) {
    return Inspector(guide, reader, level, callee).inspect();
}

}  // namespace branchfuzz
