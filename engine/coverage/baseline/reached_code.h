/// What a corpus has reached, in terms that outlast the process and can be read from a JSON report.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/coverage/program_coverage.h"

namespace branchfuzz {

class JsonDocument;

struct OutlinedFunction {
    CodeRange code;
    /// Empty if it has none.
    std::string name;
    Share blocks;
};

struct OutlinedModule {
    [[nodiscard]] std::string describe(std::uint32_t offset) const;

    std::string name;
    std::string identity;
    /// Reached or not, in order of offset.
    std::vector<OutlinedFunction> functions{};
    /// The blocks that ran, in order of offset. The reports of 0.1.0 do not list them.
    std::optional<std::vector<CodeRange>> blocks{};
};

struct ReachedCode {
    std::vector<OutlinedModule> modules;
    Share functions{};
    Share blocks{};
};

ReachedCode reached_code_of(const ProgramCoverage& coverage);

/// Adds to a coverage report the key that lists the blocks which ran.
void add_covered_blocks(JsonDocument& document, const ProgramCoverage& coverage);

/// Of what `cov --format json` has written. Throws an Error whose text continues a sentence about
/// the file.
ReachedCode parse_reached_code(std::string_view report);

/// Throws an Error that names the file.
ReachedCode read_reached_code(const fs::path& report);

}  // namespace branchfuzz
