#include "tracer/sources/target_checks.h"

#include <fmt/format.h>

#include <set>

#include "tracer/abi/channel.h"
#include "tracer/base/error.h"
#include "tracer/base/files.h"
#include "tracer/base/text.h"
#include "tracer/image/program_check.h"
#include "tracer/process/contained_program.h"

namespace branchfuzz {

void check_runnable(const TargetSpec& spec) {
    const ProgramTraits traits =
        spec.names_library() ? check_harness(spec.program()) : check_program(spec.program());
    if (spec.guard_heap && traits.is_static) {
        throw Error(
            "--guard-heap replaces malloc, and {} is linked statically, so it has its own.\n"
            "Leave the option out.",
            shown(spec.program()));
    }
    if (spec.guard_heap && traits.replaces_malloc) {
        throw Error(
            "--guard-heap replaces malloc, and so does the sanitizer that {} is built with.\nLeave "
            "the option out.",
            shown(spec.program()));
    }
    if (spec.names_library()) check_harness_loads(spec);
}

std::optional<std::string> find_module_problem(const TargetSpec& spec,
                                               const std::vector<std::string>& seen) {
    for (const std::string& pattern : spec.modules) {
        const bool matches = std::ranges::any_of(seen, [&](const std::string& name) {
            return abi::module_matches(pattern.c_str(), name.c_str());
        });
        if (matches) continue;
        std::set<std::string> names;
        for (const std::string& name : seen) names.insert(printable(name));
        return fmt::format(
            "--module {} matches nothing that the program loaded.\nIt loaded: {}.\nIf only some "
            "inputs make it load the module, give one of those.",
            printable(pattern), fmt::join(names, ", "));
    }
    return std::nullopt;
}

}  // namespace branchfuzz
