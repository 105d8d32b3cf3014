#include "engine/cli/afl_variables.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "tracer/base/log.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

/// It is for AFL++'s compilers or checks, or asks for what branchfuzz does anyway.
bool changes_no_campaign(std::string_view name) {
    constexpr std::array<std::string_view, 14> kStarts{"AFL_AUTORESUME",
                                                       "AFL_CC",
                                                       "AFL_CXX",
                                                       "AFL_DONT_OPTIMIZE",
                                                       "AFL_GCC_",
                                                       "AFL_HARDEN",
                                                       "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES",
                                                       "AFL_LLVM_",
                                                       "AFL_MAP_SIZE",
                                                       "AFL_PATH",
                                                       "AFL_QUIET",
                                                       "AFL_SKIP_",
                                                       "AFL_TRY_AFFINITY",
                                                       "AFL_USE_"};
    return std::ranges::any_of(kStarts,
                               [&](std::string_view start) { return name.starts_with(start); });
}

std::vector<std::string> libraries_in(std::string_view list) {
    std::vector<std::string> paths;
    for (std::size_t start = 0, end = 0; start < list.size(); start = end + 1) {
        end = std::min(list.find_first_of(";:,", start), list.size());
        if (end != start) paths.emplace_back(list.substr(start, end - start));
    }
    return paths;
}

}  // namespace

AflVariables AflVariables::read() {
    AflVariables variables;
    std::vector<std::string> ignored;
    for (char** each = environ; *each != nullptr; ++each) {
        const std::string_view variable = *each;
        const std::string_view name = variable.substr(0, variable.find('='));
        if (!name.starts_with("AFL_") || name.size() + 1 >= variable.size()) continue;
        const std::string_view value = variable.substr(name.size() + 1);
        if (name == "AFL_CUSTOM_MUTATOR_LIBRARY") {
            variables.mutators = libraries_in(value);
        } else if (name == "AFL_CUSTOM_MUTATOR_ONLY") {
            variables.uses_only_mutators = value != "0";
        } else if (name == "AFL_DISABLE_TRIM") {
            variables.disables_trimming = value != "0";
        } else if (!changes_no_campaign(name)) {
            ignored.push_back(printable(name));
        }
    }
    if (!ignored.empty())
        warn(fmt::format("these variables of AFL++ are ignored: {}", fmt::join(ignored, ", ")));
    return variables;
}

}  // namespace branchfuzz
