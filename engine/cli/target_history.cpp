#include "engine/cli/target_history.h"

#include "engine/cli/examiner_tracers.h"

namespace branchfuzz {

std::unique_ptr<History> history_of(const Target& target, ModuleSet& modules,
                                    const CrashRecord& record) {
    if (target.agent)
        throw NoHistory(
            "only a Linux program's run can be gone through again.\n`replay` shows its branches.");
    return history_of(record, target.spec, modules, examining_timeout(target));
}

CauseSearch search_cause(const Target& target, ModuleSet& modules, const CauseRequest& request,
                         CodeGuide& guide) {
    return search_cause(
        request, [&] { return history_of(target, modules, request.record); }, guide);
}

}  // namespace branchfuzz
