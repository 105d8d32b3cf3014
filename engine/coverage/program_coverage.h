#pragma once

#include <cstdint>
#include <vector>

#include "engine/coverage/instruction_counts.h"
#include "engine/coverage/passages.h"
#include "engine/coverage/program_code.h"

namespace branchfuzz {

struct Share {
    void add(bool is_covered, std::uint64_t amount = 1) {
        covered += is_covered ? amount : 0;
        total += amount;
    }
    [[nodiscard]] std::uint64_t missed() const { return total - covered; }

    std::uint64_t covered = 0;
    std::uint64_t total = 0;
};

/// Padding and stubs are in none but `edges`.
struct Totals {
    Totals& operator+=(const Totals& other);

    Share functions;
    Share blocks;
    Share bytes;
    /// Two for each conditional branch.
    Share branches;
    std::uint64_t edges = 0;
};

struct FunctionCoverage {
    const CodeFunction* code;
    Location start;
    /// How often it was entered.
    std::uint64_t calls;
    Totals totals;
};

struct ModuleCoverage {
    const ModuleCode* code;
    /// How often each block ran.
    std::vector<std::uint64_t> hits;
    std::vector<Passage> passages;
    /// In order of offset, without the stubs.
    std::vector<FunctionCoverage> functions;
    Totals totals;
};

/// One way that a decision can go.
struct Way {
    BranchKind kind;
    Location to;
    /// Null if no input went this way.
    const EdgeCoverage* edge;
};

/// A corpus's coverage, laid over the program's code. It refers to both.
struct ProgramCoverage {
    ProgramCoverage(const ProgramCode& program, const CorpusCoverage& covering);

    /// The ways out of a block that ends in a decision: those that its code names, and those that
    /// ran.
    [[nodiscard]] std::vector<Way> ways_of(const ModuleCode& module, std::uint32_t block) const;

    const ProgramCode& code;
    const CorpusCoverage& corpus;
    InstructionCounts instructions;
    /// In the order of `code`.
    std::vector<ModuleCoverage> modules;
    Totals totals;
};

}  // namespace branchfuzz
