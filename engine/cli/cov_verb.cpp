#include <fcntl.h>

#include "engine/cli/recording_options.h"
#include "engine/cli/target_options.h"
#include "engine/cli/verbs.h"
#include "engine/coverage/reports.h"
#include "tracer/base/error.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

constexpr Duration kDefaultTimeout = std::chrono::seconds(10);

/// Throws an Error if no input was traced, and warns of each whose counts may be too low.
void check_outcomes(const CorpusCoverage& coverage, const Target& target) {
    std::vector<std::pair<fs::path, Outcome>> runs;
    for (const CorpusCoverage::Input& input : coverage.inputs) {
        if (input.outcome) runs.emplace_back(input.file.path, *input.outcome);
    }
    if (runs.empty())
        throw Error("none of the inputs could be read.\nGive -i files that you can read.");
    if (std::ranges::all_of(
            runs, [](const auto& run) { return run.second.kind == Outcome::Kind::refused; })) {
        throw Error("{}", runs.front().second.refusal);
    }

    bool any_touched = false;
    for (const auto& [path, outcome] : runs) {
        any_touched = any_touched || outcome.input_touched;
        if (outcome.kind != Outcome::Kind::exited) {
            warn(fmt::format("on {}, the program {}", shown(path), describe(outcome)));
        } else if (!outcome.trace_whole) {
            warn(fmt::format("the trace of {} has gaps, so counts are too low", shown(path)));
        }
    }
    if (!any_touched) warn(target.ignored_input_message());
}

void write_report(const CorpusCoverage& coverage, const ModuleSet& modules,
                  const std::string& format, const std::string& output) {
    const std::string report =
        format == "edges" ? edges_report(coverage, modules) : text_report(coverage, modules);
    if (output.empty()) {
        write_all(STDOUT_FILENO, as_bytes(report), "standard output");
    } else {
        write_all(open_for_writing(output, O_TRUNC).get(), as_bytes(report), output);
    }
}

}  // namespace

int cov_verb(const Arguments& arguments) {
    OptionParser parser("cov", "Runs inputs and reports what they cover, start-up included.",
                        "branchfuzz cov -i out/default/queue --format edges -- readelf -a @@");
    std::string inputs;
    std::string format = "text";
    std::string output;
    std::string workers;
    TargetOptions target_options;
    parser.add_value("-i,--input", "INPUTS", inputs, "A file, a folder or a campaign");
    parser.add_value("--format", "NAME", format, "text or edges");
    parser.add_value("-o,--output", "FILE", output,
                     "Write the report there, not to standard output");
    parser.add_value("-j,--workers", "N", workers, "How many run at once; by default, one a core");
    target_options.add_to(parser);
    RecordingOptions recording_options;
    recording_options.add_to(parser);
    if (!parser.parse(arguments.options)) return kExitDone;
    check_format(format, {"text", "edges"});
    if (const std::optional<RecordingSpec> recording = recording_options.resolve(
            !inputs.empty() || !arguments.command.empty(), target_options.modules(), workers)) {
        ModuleSet modules;
        const CorpusCoverage coverage = measure_recording({recording->trace}, [&](TraceSink& sink) {
            play_recording(*recording, modules, sink);
        });
        write_report(coverage, modules, format, output);
        return kExitDone;
    }
    if (inputs.empty())
        throw Error("cov needs -i INPUTS.\nGive it a file, a folder or a campaign.");

    const std::vector<InputFile> files = list_inputs(inputs);
    const Target target = target_options.resolve(arguments.command, inputs);
    if (files.empty())
        throw Error("{} holds no input.\nGive -i a folder with files in it.", shown(inputs));
    // Before the runs, so that a bad path wastes none; an earlier report stays until there is a new
    // one.
    if (!output.empty()) open_for_writing(output, O_APPEND);

    const std::size_t largest =
        std::min(std::ranges::max(files, {}, &InputFile::size).size, kLargestInput);
    ModuleSet modules;
    std::vector<std::unique_ptr<Tracer>> tracers;
    for (const int core : target.worker_cores(workers, files.size())) {
        tracers.push_back(target.make_tracer(modules, {core, largest}));
    }
    const CorpusCoverage coverage = measure_corpus(
        files, largest, tracers, target.timeout ? target.timeout->limit : kDefaultTimeout);

    check_outcomes(coverage, target);
    Words seen;
    for (const auto& tracer : tracers)
        std::ranges::move(tracer->modules_seen(), std::back_inserter(seen));
    if (const auto problem = find_module_problem(target.spec, seen)) throw Error("{}", *problem);

    write_report(coverage, modules, format, output);
    return kExitDone;
}

}  // namespace branchfuzz
