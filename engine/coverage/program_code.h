#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/coverage/corpus_coverage.h"
#include "tracer/image/recovery/code_map.h"

namespace branchfuzz {

/// A covered module, with its functions and blocks.
struct ModuleCode {
    [[nodiscard]] Location at(std::uint32_t offset) const { return {id, offset}; }
    [[nodiscard]] Location start_of(std::uint32_t block) const {
        return at(map.blocks[block].code.start);
    }

    ModuleId id;
    const Module* module;
    const Symbols* symbols;
    CodeMap map;
};

/// The code of the modules that have run. What ran helps to find it.
class ProgramCode {
public:
    ProgramCode(const ModuleSet& modules, const std::vector<const CorpusCoverage*>& corpora);

    [[nodiscard]] const ModuleSet& module_set() const { return module_set_; }
    [[nodiscard]] const Symbolizer& symbolizer() const { return symbolizer_; }
    /// In order of name.
    [[nodiscard]] const std::vector<ModuleCode>& modules() const { return modules_; }
    /// The position in `modules` of one that has run.
    [[nodiscard]] std::size_t position_of(ModuleId id) const { return positions_.at(id); }

    /// Where a block's last instruction leads if that is known beforehand, even in another module.
    [[nodiscard]] std::optional<Location> target_of(const ModuleCode& code,
                                                    std::uint32_t block) const;

    [[nodiscard]] std::string describe(Location location) const {
        return module_set_.describe(location);
    }
    /// The name of the function that holds `location`, or else where that starts. A name is a
    /// target's text.
    [[nodiscard]] std::string function_name(Location location) const;
    /// Such as `parser.c:12`, if there is DWARF.
    [[nodiscard]] std::optional<std::string> source_of(Location location) const;

private:
    const ModuleSet& module_set_;
    Symbolizer symbolizer_;
    std::vector<ModuleCode> modules_;
    std::map<ModuleId, std::size_t> positions_;
    std::map<std::string_view, Location> exports_;
};

}  // namespace branchfuzz
