#include "engine/cli/tracer_choice.h"

#include "tracer/base/error.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"
#include "tracer/sources/hardware/self_test.h"

namespace branchfuzz {

TracerChoice choose_tracer(const std::string& name) {
    using enum LocalSource;
    if (name.empty() || name == "auto") {
        const std::optional<std::string> problem = find_tracer_problem(pt);
        if (!problem) return {pt};
        const std::string reason = problem->substr(0, problem->find(".\n"));
        note("tracing in software, not with pt: " + reason);
        return {soft, reason};
    }
    for (const LocalSource source : {soft, soft_pt, pt, bts}) {
        if (name != name_of(source)) continue;
        const auto problem =
            source == pt || source == bts ? find_tracer_problem(source) : std::nullopt;
        if (problem) throw Error("the tracer {} cannot work here: {}", name, *problem);
        return {source};
    }
    throw Error("this branchfuzz has no tracer named '{}'.\nUse auto, pt, bts, soft or soft-pt.",
                printable(name));
}

}  // namespace branchfuzz
