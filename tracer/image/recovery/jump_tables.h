#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "tracer/image/module_file.h"
#include "tracer/image/recovery/code_map.h"
#include "tracer/image/recovery/code_sweep.h"

namespace branchfuzz {

/// Reads the tables that compilers make of `switch` and of computed `goto`: addresses, or
/// distances from the table's start or, as MSVC has it, from the module's. A table ends where other
/// data is referred to, where an entry leads to no instruction, or after 4,096 entries.
class JumpTables {
public:
    /// `sweep` is sorted.
    JumpTables(CodeSweep& sweep, const ModuleFile& file,
               const std::map<std::uint32_t, ModuleFile::Slot>& slots);

    /// That of the indirect jump at `jump`; one with no entries if it has none. `around` is its
    /// function, or as much as may be that.
    JumpTable table_of(std::uint32_t jump, CodeRange around);

private:
    [[nodiscard]] std::uint32_t offset_of(std::uint64_t address) const;
    /// With an `origin`, the entries are distances from there.
    std::vector<std::uint32_t> read(std::uint32_t table, std::optional<std::uint32_t> origin);

    CodeSweep& sweep_;
    const ModuleFile& file_;
    const std::map<std::uint32_t, ModuleFile::Slot>& slots_;
    /// All that the code refers to, in order.
    std::vector<std::uint32_t> referred_;
};

}  // namespace branchfuzz
