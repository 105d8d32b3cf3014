#include "engine/coverage/blockers/blocker_variables.h"

#include <map>

#include "engine/coverage/blockers/uncovered_graph.h"

namespace branchfuzz {
namespace {

/// Memory that instructions name directly: at an offset in a module, or in a function's frame.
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
        default: return std::nullopt;
    }
}

/// Those that the compare reads, itself or through a register that has just been loaded.
std::vector<Variable> variables_tested(const Decision& decision) {
    std::vector<Variable> variables;
    if (!decision.compare) return variables;
    std::vector<std::size_t> steps{*decision.compare};
    const Decoded compare = decision.decode(*decision.compare);
    for (const ZydisDecodedOperand& operand : compare.operands()) {
        if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
        if (const auto load = decision.writer_of(operand.reg.value, *decision.compare))
            steps.push_back(*load);
    }
    for (const std::size_t step : steps) {
        const Decoded decoded = decision.decode(step);
        for (const ZydisDecodedOperand& operand : decoded.operands()) {
            if (const auto read =
                    variable_of(*decision.module, decision.steps[step], decoded, operand))
                variables.push_back(*read);
        }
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
        const CodeRange code = module->map.blocks[block].code;
        for (std::uint32_t offset = code.start; offset < code.end;) {
            const Decoded decoded(module->module->image.code_at(offset));
            const ZydisDecodedOperand& result = decoded.all_operands[0];
            const std::optional<Variable> written =
                decoded.operand_count_visible != 0 && is_written(result)
                    ? variable_of(*module, {block, offset}, decoded, result)
                    : std::nullopt;
            if (const auto found = written ? testers.find(*written) : testers.end();
                found != testers.end()) {
                for (Dependence* dependence : found->second) *dependence = Dependence::unknown;
                testers.erase(found);
            }
            offset += std::max<std::uint8_t>(decoded.length, 1);
        }
    }
}

}  // namespace branchfuzz
