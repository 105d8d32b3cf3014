#pragma once

#include <map>
#include <set>

#include "tracer/image/symbols.h"

namespace branchfuzz {

/// Tells the code of run-time libraries from the program's own, wherever it is linked: the C and
/// C++ libraries, sanitizers, and Rust's standard library where it has names.
///
/// Without names it goes by the order of linking. A linker puts the program's objects first, then
/// the C++ library, and last the C library, starting with the function that the entry point calls.
/// Only their cold parts are moved to the front, and those are found by the calls that lead there.
class RuntimeCode {
public:
    RuntimeCode(const ModuleSet& modules, const Symbolizer& symbolizer)
        : modules_(modules), symbolizer_(symbolizer) {}

    /// `outside` counts as such code.
    bool contains(Location location);

private:
    struct Parts {
        std::vector<CodeRange> ranges;
        std::set<std::uint32_t> functions;
    };

    [[nodiscard]] Parts find_parts(ModuleId id) const;

    const ModuleSet& modules_;
    const Symbolizer& symbolizer_;
    std::map<ModuleId, Parts> parts_;
};

/// The constants by which the GNU C++ library knows its exceptions, as instructions hold them: the
/// class of one that is thrown, that of one that is thrown again from a pointer, and the first one
/// negated.
constexpr std::string_view kExceptionClass{"\0++CCUNG", 8};
constexpr std::string_view kDependentClass = "\1++CCUNG";
constexpr std::string_view kNegatedClass{"\0\xd5\xd4\xbc\xbc\xaa\xb1\xb8", 8};

}  // namespace branchfuzz
