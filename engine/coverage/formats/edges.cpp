#include "engine/coverage/formats/edges.h"

#include <fmt/core.h>

namespace branchfuzz {

std::string edges_report(const CorpusCoverage& coverage, const ModuleSet& modules) {
    std::string report;
    for (const EdgeCoverage* each : in_report_order(coverage.edges, modules)) {
        report += fmt::format("{} {} {}\n", modules.describe(each->edge.from),
                              modules.describe(each->edge.to), each->count);
    }
    return report;
}

}  // namespace branchfuzz
