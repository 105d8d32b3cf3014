#pragma once

#include <map>
#include <set>
#include <string>

#include "engine/coverage/instruction_counts.h"

namespace branchfuzz {

/// Writes what ran for Lighthouse and its kin, which know a module by its file name.
class LighthouseWriter {
public:
    /// `renames` gives some modules another name, such as the one in a disassembler's database.
    LighthouseWriter(const ModuleSet& modules, std::map<std::string, std::string> renames)
        : modules_(modules), renames_(std::move(renames)) {}

    /// Version 2. A block that faulted ends at the fault.
    [[nodiscard]] std::string drcov(const InstructionCounts& counts);
    /// Every instruction, since a reader's blocks need not be ours.
    [[nodiscard]] std::string modoff(const InstructionCounts& counts);

    void warn_of_unused_renames() const;

private:
    struct Part {
        std::string name;
        const Module* module;
        std::span<const CountedInstruction> instructions;
    };

    /// In order of name.
    [[nodiscard]] std::vector<Part> by_module(const InstructionCounts& counts);

    const ModuleSet& modules_;
    std::map<std::string, std::string> renames_;
    std::set<std::string> names_met_;
};

}  // namespace branchfuzz
