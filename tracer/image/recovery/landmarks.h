#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "tracer/image/symbols.h"

namespace branchfuzz {

/// What a module's file says about its code, before any of that is decoded.
struct Landmarks {
    Landmarks(const CodeImage& image, const Symbols& symbols);

    /// The function that holds `offset`, if the file gives its extent.
    [[nodiscard]] std::optional<CodeRange> function_around(std::uint32_t offset) const;
    [[nodiscard]] bool is_stub(std::uint32_t offset) const;

    /// Where there is code and, as far as is known, no data.
    std::vector<CodeRange> areas;
    std::vector<CodeRange> stubs;
    /// The functions of the unwinding table and of the symbols that have a size, in order.
    std::vector<CodeRange> functions;
    /// The starts of those, and of all others that the file names.
    std::vector<std::uint32_t> starts;
    std::map<std::uint32_t, ModuleFile::Slot> slots;
};

}  // namespace branchfuzz
