#include "engine/coverage/blockers/blocker_variables.h"

#include <map>

#include "engine/coverage/blockers/uncovered_graph.h"

namespace branchfuzz {
namespace {

/// Memory as instructions name it: at an offset in a module, in a function's frame, or in any
/// structure.
struct Variable {
    auto operator<=>(const Variable&) const = default;

    ModuleId module;
    std::uint32_t function;
    ZydisRegister base;
    std::int64_t offset;
};

std::optional<Variable> variable_of(const ModuleCode& module, const Decision::Step& step,
                                    const Decoded& decoded, const ZydisDecodedOperand& operand) {
    if (!is_accessed(operand) || operand.mem.index != ZYDIS_REGISTER_NONE) return std::nullopt;
    const std::int64_t displacement = operand.mem.disp.value;
    switch (operand.mem.base) {
        case ZYDIS_REGISTER_RIP:
            return Variable{module.id, kNone, ZYDIS_REGISTER_RIP,
                            step.offset + decoded.length + displacement};
        case ZYDIS_REGISTER_NONE:
            return Variable{module.id, kNone, ZYDIS_REGISTER_NONE, displacement};
        case ZYDIS_REGISTER_RSP:
        case ZYDIS_REGISTER_RBP:
            return Variable{module.id, module.map.blocks[step.block].function, operand.mem.base,
                            displacement};
        default: return Variable{module.id, kNone, ZYDIS_REGISTER_RAX, displacement};
    }
}

/// Those that the compare reads, itself or through the registers and pointers that were
/// just loaded for it.
std::vector<Variable> variables_tested(const Decision& decision) {
    std::vector<Variable> variables;
    if (!decision.compare) return variables;
    std::vector<std::size_t> steps{*decision.compare};
    constexpr std::size_t kMostSteps = 4;
    for (std::size_t next = 0; next < std::min(steps.size(), kMostSteps); ++next) {
        const std::size_t step = steps[next];
        const Decoded decoded = decision.decode(step);
        for (const ZydisDecodedOperand& operand : decoded.operands()) {
            if (!is_read(operand)) continue;
            if (const auto read =
                    variable_of(*decision.module, decision.steps[step], decoded, operand))
                variables.push_back(*read);
            ZydisRegister source = is_accessed(operand) ? operand.mem.base : ZYDIS_REGISTER_NONE;
            if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) source = operand.reg.value;
            const std::optional<std::size_t> load = decision.writer_of(source, step);
            if (load && std::ranges::count(steps, *load) == 0) steps.push_back(*load);
        }
    }
    return variables;
}

std::vector<Variable> variables_written(const ModuleCode& module, std::uint32_t block) {
    std::vector<Variable> variables;
    const CodeRange code = module.map.blocks[block].code;
    for (std::uint32_t offset = code.start; offset < code.end;) {
        const Decoded decoded(module.module->image.code_at(offset));
        const ZydisDecodedOperand& result = decoded.all_operands[0];
        if (decoded.operand_count_visible != 0 && is_written(result)) {
            if (const auto written = variable_of(module, {block, offset}, decoded, result))
                variables.push_back(*written);
        }
        offset += std::max<std::uint8_t>(decoded.length, 1);
    }
    return variables;
}

}  // namespace

void doubt_settings(const ProgramCoverage& coverage, std::span<const Blocker> blockers,
                    std::span<Explanation> explanations) {
    const UncoveredGraph graph(coverage);
    std::map<Variable, std::vector<Dependence*>> testers;
    std::vector<std::uint32_t> marks(graph.size(), kNone);
    std::vector<std::uint32_t> behind_input;
    for (std::size_t index = 0; index < blockers.size(); ++index) {
        const Blocker& blocker = blockers[index];
        Dependence& dependence = explanations[index].dependence;
        if (dependence == Dependence::input)
            graph.search(graph.nodes_of(blocker.ways), marks, 0, behind_input);
        if (dependence != Dependence::setting) continue;
        for (const Variable& variable : variables_tested(blocker.decision()))
            testers[variable].push_back(&dependence);
    }
    for (const std::uint32_t node : behind_input) {
        if (testers.empty()) return;
        const auto [module, block] = graph.block_of(node);
        for (const Variable& variable : variables_written(*module, block)) {
            const auto found = testers.extract(variable);
            if (found.empty()) continue;
            for (Dependence* dependence : found.mapped()) *dependence = Dependence::unknown;
        }
    }
}

}  // namespace branchfuzz
