#include "engine/coverage/comparison.h"

#include <algorithm>

namespace branchfuzz {
namespace {

Surplus::Function compare_function(const ProgramCoverage& coverage, const ProgramCoverage& other,
                                   std::size_t module, std::size_t index) {
    const ModuleCoverage& ours = coverage.modules[module];
    const ModuleCoverage& theirs = other.modules[module];
    const FunctionCoverage& function = ours.functions[index];
    Surplus::Function surplus{function.start,
                              theirs.functions[index].totals.functions.covered == 0};
    for (std::uint32_t at = function.code->first_block; at < function.code->end_block; ++at) {
        const CodeBlock& block = ours.code->map.blocks[at];
        if (ours.hits[at] == 0) continue;
        if (block.is_counted && theirs.hits[at] == 0) ++surplus.blocks;
        for (const EdgeCoverage& each : coverage.corpus.edges_from(ours.code->at(block.last))) {
            if (other.corpus.find(each.edge) != nullptr) continue;
            ++surplus.edges;
            surplus.input = coverage.corpus.smaller(surplus.input.value_or(each.smallest_input),
                                                    each.smallest_input);
        }
    }
    return surplus;
}

}  // namespace

Surplus find_surplus(const ProgramCoverage& coverage, const ProgramCoverage& other) {
    Surplus surplus{&coverage};
    for (const EdgeCoverage* each :
         in_report_order(coverage.corpus.edges, coverage.code.module_set())) {
        if (other.corpus.find(each->edge) == nullptr) surplus.edges.push_back(each);
    }
    for (std::size_t module = 0; module < coverage.modules.size(); ++module) {
        for (std::size_t index = 0; index < coverage.modules[module].functions.size(); ++index) {
            const Surplus::Function function = compare_function(coverage, other, module, index);
            if (function.blocks == 0 && function.edges == 0) continue;
            surplus.new_functions += function.is_new ? 1 : 0;
            surplus.blocks += function.blocks;
            surplus.functions.push_back(function);
        }
    }
    std::ranges::stable_sort(surplus.functions, std::greater(), [](const Surplus::Function& each) {
        return std::pair(each.blocks, each.edges);
    });
    return surplus;
}

}  // namespace branchfuzz
