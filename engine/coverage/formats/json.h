/// docs/formats.md describes these. A report is ASCII and holds no `<`, so a page can embed it.
#pragma once

#include <span>
#include <string>

#include "engine/coverage/comparison.h"
#include "engine/coverage/coverage_report.h"

namespace branchfuzz {

std::string json_report(const CoverageReport& report);

/// What each of two corpora has that the other lacks.
std::string json_report(const Surplus& inputs, const Surplus& against);

/// The inputs that reach a place.
std::string json_report(std::string_view place, const std::vector<InputFile>& inputs);

struct ListedFunction {
    const ModuleCoverage* module;
    /// Null gives null in place of its blocks.
    const FunctionCoverage* function;
};

/// For the page: an array with the disassembled blocks of each function.
std::string json_listings(const ProgramCoverage& coverage,
                          std::span<const ListedFunction> functions);

}  // namespace branchfuzz
