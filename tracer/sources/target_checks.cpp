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

namespace {

ProgramTraits traits_of(const TargetSpec& spec) {
    return spec.names_library() ? check_harness(spec.program()) : check_program(spec.program());
}

/// A place in a library is looked at when that is loaded.
void check_places(const TargetSpec& spec) {
    const fs::path program = fs::canonical(spec.program());
    for (const FunctionPlace& place : {spec.function.start(), spec.function.end()}) {
        place.check_has_module(program);
        std::ignore = place.find_in(program);
    }
}

}  // namespace

void check_runnable(const TargetSpec& spec) {
    const ProgramTraits traits = traits_of(spec);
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
    if (spec.checks != abi::Checks::none && (spec.guard_heap || traits.replaces_malloc)) {
        throw Error("the memory checker replaces malloc, and so does {}.\nUse one of the two.",
                    spec.guard_heap
                        ? "--guard-heap"
                        : "the sanitizer that " + shown(spec.program()) + " is built with");
    }
    if (spec.function.is_given()) check_places(spec);
    if (spec.names_library()) check_harness_loads(spec);
}

bool has_own_heap(const TargetSpec& spec) {
    return spec.guard_heap || traits_of(spec).replaces_malloc;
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
