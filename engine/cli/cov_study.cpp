#include "engine/cli/cov_study.h"

#include <nlohmann/json.hpp>

#include "engine/cli/cov_findings.h"
#include "engine/cli/examiner_tracers.h"
#include "engine/cli/verbs.h"
#include "engine/coverage/blockers/blocker_study.h"
#include "engine/coverage/formats/dictionary.h"
#include "engine/coverage/formats/html.h"
#include "engine/coverage/formats/json.h"
#include "engine/coverage/formats/text.h"
#include "tracer/base/hash.h"

namespace branchfuzz {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Explanation::Side, operand, values, has_more)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Explanation, dependence, compares_strings, sides, input,
                                   first_byte, last_byte, wanted)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InputFinding, group, verdict, place, function, is_confirmed)

namespace {

/// What `make` gives, or gave an earlier command. CBOR holds any bytes in a string.
template <typename Make>
auto remembered(const RunOrigin& origin, std::string_view name, Make make) {
    const std::string kept = origin.remember(name, [&] {
        std::string made;
        nlohmann::json::to_cbor(nlohmann::json(make()), made);
        return made;
    });
    return nlohmann::json::from_cbor(kept).get<decltype(make())>();
}

StudyTools tools_for(const Target& target, ModuleSet& modules, const CorpusCoverage& corpus,
                     const std::string& workers) {
    const std::vector<int> cores = target.worker_cores(workers);
    Placement placement{.core = cores.front()};
    placement.largest_input += kProbeSize;
    for (const InputCoverage& input : corpus.inputs)
        placement.largest_input = std::max(placement.largest_input,
                                           std::min(input.file.size, kLargestInput) + kProbeSize);
    StudyTools tools{make_compare_tracer(target, modules, placement), nullptr,
                     examining_timeout(target), placement.largest_input - kProbeSize};
    tools.takes_messages = static_cast<bool>(target.spec.endpoint);
    tools.has_workers = cores.size() > 1;
    for (const Environment& passed :
         {target.spec.environment,
          target.spec.inherits_environment ? whole_environment() : Environment()}) {
        for (const std::string& entry : passed) {
            const std::size_t equals = entry.find('=');
            if (equals != std::string::npos) {
                tools.secrets.push_back(entry.substr(equals + 1));
            } else if (const char* const value = std::getenv(entry.c_str())) {
                tools.secrets.emplace_back(value);
            }
        }
    }
    if (target.agent) return tools;
    TargetSpec spec = without_output(target).spec;
    spec.checks = abi::Checks::none;
    tools.history = [spec, &modules, timeout = tools.timeout](ByteView input) {
        return std::make_unique<History>(
            spec, modules, History::Run{.input = input, .timeout = timeout, .takes_any_end = true});
    };
    return tools;
}

std::vector<Blocker> explained_blockers(const ProgramCoverage& coverage, const RunOrigin& origin,
                                        const std::string& workers) {
    std::vector<Blocker> blockers = find_blockers(coverage);
    if (origin.target == nullptr) return blockers;
    // The same runs give other blockers once a debug file is installed.
    std::string places;
    for (const Blocker& blocker : blockers) places += coverage.code.describe(blocker.at());
    const std::string name = fmt::format("blockers {}", hash_bytes(as_bytes(places)));
    std::vector<Explanation> explanations = remembered(origin, name, [&] {
        return study_blockers(coverage,
                              tools_for(*origin.target, origin.modules, coverage.corpus, workers),
                              blockers);
    });
    for (std::size_t index = 0; index < std::min(explanations.size(), blockers.size()); ++index)
        blockers[index].explanation = std::move(explanations[index]);
    std::ranges::stable_sort(blockers, {},
                             [](const Blocker& blocker) { return blocker.explanation.dependence; });
    return blockers;
}

}  // namespace

std::string studied_report(const CovOptions& options, const ProgramCoverage& coverage,
                           const RunOrigin& origin) {
    CoverageReport report{coverage, origin.command,
                          explained_blockers(coverage, origin, options.runs.workers)};
    if (options.format == "dictionary") return dictionary_report(report);
    if (options.format == "text") return text_report(report, options.top);
    if (origin.target != nullptr) {
        report.replays = replay_commands(*origin.target, coverage.corpus);
        report.findings = remembered(origin, "findings", [&] {
            return examine_crashes(*origin.target, origin.modules, coverage, options.runs.workers);
        });
    }
    return options.format == "json" ? json_report(report) : html_report(report);
}

}  // namespace branchfuzz
