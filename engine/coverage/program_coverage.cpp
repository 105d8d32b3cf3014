#include "engine/coverage/program_coverage.h"

#include <algorithm>

namespace branchfuzz {
namespace {

FunctionCoverage cover_function(const ProgramCoverage& program, const ModuleCoverage& module,
                                const CodeFunction& function, std::uint64_t calls) {
    const ModuleCode& code = *module.code;
    Totals totals;
    for (std::uint32_t index = function.first_block; index < function.end_block; ++index) {
        const CodeBlock& block = code.map.blocks[index];
        const bool ran = module.hits[index] != 0;
        if (ran) totals.edges += program.corpus.edges_from(code.at(block.last)).size();
        if (!block.is_counted) continue;
        totals.blocks.add(ran);
        totals.bytes.add(ran, block.size());
        if (block.flow != Flow::conditional) continue;
        for (const Way& way : program.ways_of(code, index))
            totals.branches.add(way.edge != nullptr);
    }
    if (totals.blocks.total != 0) totals.functions.add(totals.blocks.covered != 0);
    return {&function, code.at(function.code.start), calls, totals};
}

ModuleCoverage cover_module(const ProgramCoverage& program, const ModuleCode& code) {
    ModuleCoverage module{&code};
    module.hits.reserve(code.map.blocks.size());
    // Both are in order of offset.
    const InstructionCounts& counts = program.instructions;
    auto counted = std::ranges::lower_bound(counts, code.at(0), {}, &CountedInstruction::at);
    for (const CodeBlock& block : code.map.blocks) {
        const Location start = code.at(block.code.start);
        while (counted != counts.end() && counted->at < start) ++counted;
        module.hits.push_back(counted != counts.end() && counted->at == start ? counted->count : 0);
    }
    module.passages = find_passages(program, module);
    const std::vector<std::uint64_t> calls = count_calls(module);
    for (std::size_t index = 0; index < calls.size(); ++index) {
        const FunctionCoverage coverage =
            cover_function(program, module, code.map.functions[index], calls[index]);
        module.totals += coverage.totals;
        if (coverage.totals.functions.total != 0) module.functions.push_back(coverage);
    }
    // A module whose code is unknown has edges all the same.
    module.totals.edges =
        std::ranges::count(program.corpus.edges, code.id,
                           [](const EdgeCoverage& each) { return each.edge.from.module; });
    return module;
}

}  // namespace

Totals& Totals::operator+=(const Totals& other) {
    for (const auto share :
         {&Totals::functions, &Totals::blocks, &Totals::bytes, &Totals::branches}) {
        (this->*share).covered += (other.*share).covered;
        (this->*share).total += (other.*share).total;
    }
    edges += other.edges;
    return *this;
}

ProgramCoverage::ProgramCoverage(const ProgramCode& program, const CorpusCoverage& covering)
    : code(program),
      corpus(covering),
      instructions(InstructionCounter(program.module_set()).count(covering)) {
    for (const ModuleCode& module : code.modules()) {
        modules.push_back(cover_module(*this, module));
        totals += modules.back().totals;
    }
}

std::vector<Way> ProgramCoverage::ways_of(const ModuleCode& module, std::uint32_t block) const {
    const CodeBlock& source = module.map.blocks[block];
    const Location from = module.at(source.last);
    const auto way_to = [&](BranchKind kind, Location to) {
        return Way{kind, to, corpus.find({from, to})};
    };
    if (source.flow == Flow::conditional) {
        const Location target =
            source.target != kNone ? module.start_of(source.target) : Location{};
        return {way_to(BranchKind::taken, target),
                way_to(BranchKind::not_taken, module.at(source.code.end))};
    }

    const BranchKind kind =
        source.flow == Flow::indirect_call ? BranchKind::indirect_call : BranchKind::indirect_jump;
    std::vector<Way> ways;
    for (const EdgeCoverage& each : corpus.edges_from(from))
        ways.push_back({kind, each.edge.to, &each});
    if (const auto cases = module.map.cases.find(block); cases != module.map.cases.end()) {
        for (const std::uint32_t label : cases->second) {
            const Way way = way_to(kind, module.start_of(label));
            if (way.edge == nullptr) ways.push_back(way);
        }
    }
    std::ranges::sort(ways, {}, [&](const Way& way) {
        return std::pair(way.to.is_outside() ? SIZE_MAX : code.position_of(way.to.module),
                         way.to.offset);
    });
    return ways;
}

}  // namespace branchfuzz
