/// What the code says about how a branch is decided.
#pragma once

#include <optional>
#include <vector>

#include "engine/coverage/program_coverage.h"
#include "tracer/image/decoded.h"

namespace branchfuzz {

/// The instructions that lead to the end of a block, along the way that most runs came by.
struct Decision {
    struct Step {
        std::uint32_t block;
        std::uint32_t offset;
    };

    Decision(const ModuleCoverage& covered, std::uint32_t block);

    [[nodiscard]] bool has_table() const {
        return module->map.tables.contains(steps.front().block);
    }
    [[nodiscard]] Decoded decode(std::size_t step) const;
    [[nodiscard]] Location at(std::size_t step) const { return module->at(steps[step].offset); }
    /// The first step after `step`, and so the last to run before it, that writes to `name`.
    [[nodiscard]] std::optional<std::size_t> writer_of(ZydisRegister name, std::size_t step) const;

    const ModuleCode* module;
    /// The branch itself, and then those that ran before it. They end with the block of any call.
    std::vector<Step> steps;
    /// The step that sets the flags; for a switch, those of its check of bounds.
    std::optional<std::size_t> compare;
    /// The call whose result the compare tests.
    std::optional<std::size_t> call;
    /// For a switch: the value that the first entry of its table stands for.
    std::int64_t first_case = 0;

private:
    void trace_back(const ModuleCoverage& covered, std::uint32_t block);
    void find_compare(std::size_t branch);
    void find_first_case(std::size_t load);
};

struct MissingCase {
    Location to;
    std::vector<std::uint64_t> values;
};

/// The ways of a switch that were never taken, each with the values that lead there.
std::vector<MissingCase> find_missing_cases(const Decision& decision, std::span<const Way> ways);

/// The value that entry `index` of a switch's table stands for.
std::uint64_t case_value(const Decision& decision, std::uint64_t index);

}  // namespace branchfuzz
