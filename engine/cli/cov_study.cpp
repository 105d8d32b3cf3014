#include "engine/cli/cov_study.h"

#include "engine/coverage/formats/html.h"
#include "engine/coverage/formats/json.h"
#include "engine/coverage/formats/text.h"

namespace branchfuzz {

std::string studied_report(const CovOptions& options, const ProgramCoverage& coverage,
                           const RunOrigin& origin) {
    if (options.format == "json") return json_report(coverage, origin.command);
    if (options.format == "html") return html_report(coverage, origin.command);
    return text_report(coverage, options.top);
}

}  // namespace branchfuzz
