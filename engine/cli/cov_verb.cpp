#include <fcntl.h>

#include "engine/cli/corpus_runs.h"
#include "engine/cli/cov_options.h"
#include "engine/cli/cov_study.h"
#include "engine/cli/outputs.h"
#include "engine/cli/server_inputs.h"
#include "engine/cli/verbs.h"
#include "engine/coverage/formats/change_reports.h"
#include "engine/coverage/formats/edges.h"
#include "engine/coverage/formats/json.h"
#include "engine/coverage/formats/lcov.h"
#include "engine/coverage/formats/lighthouse.h"
#include "engine/coverage/formats/text.h"
#include "engine/coverage/output_folder.h"
#include "engine/coverage/reach_finder.h"
#include "engine/replay/output.h"
#include "engine/store/record_player.h"
#include "engine/store/report_files.h"
#include "tracer/base/error.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

/// Inputs or a recording, ready to be read.
struct Corpus {
    std::string name;
    std::vector<InputFile> files;
    std::function<std::vector<InputResult>(const std::vector<InputFile>&, Arrivals,
                                           const RunReader&)>
        run;
};

/// Names the inputs whose counts may be too low.
void warn_of_outcomes(const std::vector<InputResult>& results) {
    constexpr std::size_t kMostNamed = 20;
    std::size_t count = 0;
    for (const InputResult& result : results) {
        const InputFile& file = result.file;
        const std::optional<Outcome>& outcome = result.outcome;
        if (!outcome || (outcome->kind == Outcome::Kind::exited && outcome->trace_whole)) continue;
        if (++count > kMostNamed) continue;
        warn(outcome->kind == Outcome::Kind::exited
                 ? fmt::format("the trace of {} has gaps, so counts are too low", shown(file.path))
                 : fmt::format("on {}, the program {}", shown(file.path), describe(*outcome)));
    }
    if (count > kMostNamed)
        warn(fmt::format("there are {} more such inputs; --format json lists all",
                         count - kMostNamed));
}

CorpusCoverage measure(const Corpus& corpus, Arrivals arrivals) {
    CoverageTally tally;
    return tally.finish(
        corpus.run(corpus.files, arrivals, [&](const Run& run) { tally.add(run); }));
}

std::string lighthouse_report(const CovOptions& options, LighthouseWriter& writer,
                              const InstructionCounts& counts) {
    return options.format == "drcov" ? writer.drcov(counts) : writer.modoff(counts);
}

std::string whole_report(const CovOptions& options, const Corpus& corpus, const ModuleSet& modules,
                         const RunOrigin& origin) {
    const std::string& format = options.format;
    if (format == "edges") return edges_report(measure(corpus, Arrivals::without), modules);
    const CorpusCoverage measured = measure(corpus, Arrivals::with);
    if (format == "drcov" || format == "modoff") {
        LighthouseWriter writer(modules, options.renames);
        std::string report =
            lighthouse_report(options, writer, InstructionCounter(modules).count(measured));
        writer.warn_of_unused_renames();
        return report;
    }

    const ProgramCode code(modules, {&measured});
    const ProgramCoverage coverage(code, measured);
    if (format == "lcov") return lcov_report(coverage);
    return studied_report(options, coverage, origin);
}

std::string comparison_report(const CovOptions& options, const Corpus& first, const Corpus& second,
                              const ModuleSet& modules) {
    const CorpusCoverage first_measured = measure(first, Arrivals::with);
    const CorpusCoverage second_measured = measure(second, Arrivals::with);
    const ProgramCode code(modules, {&first_measured, &second_measured});
    const ProgramCoverage first_coverage(code, first_measured);
    const ProgramCoverage second_coverage(code, second_measured);
    const Surplus only_first = find_surplus(first_coverage, second_coverage);
    const Surplus only_second = find_surplus(second_coverage, first_coverage);
    if (options.format == "json") return json_report(only_first, only_second);
    return text_report(only_first, first.name, options.top) + '\n' +
           text_report(only_second, second.name, options.top);
}

std::string change_report(const CovOptions& options, const ReachedCode& baseline,
                          const Corpus& corpus, const ModuleSet& modules) {
    const CorpusCoverage measured = measure(corpus, Arrivals::with);
    const ProgramCode code(modules, {&measured});
    const ReachedCode now = reached_code_of(ProgramCoverage(code, measured));
    const CoverageChange change = find_coverage_change(baseline, now);
    return options.format == "json" ? json_report(change, options.baseline)
                                    : text_report(change, options.baseline, options.top);
}

std::string reach_report(const CovOptions& options, const Corpus& corpus,
                         const ModuleSet& modules) {
    ReachFinder finder(modules, NamedCode(options.reaches));
    corpus.run(corpus.files, Arrivals::with, [&](const Run& run) { finder.add(run); });
    std::vector<InputFile> found;
    for (const std::uint32_t input : finder.inputs()) found.push_back(corpus.files[input]);
    note(fmt::format("inputs that reach {}: {} of {}", printable(options.reaches), found.size(),
                     corpus.files.size()));
    if (options.format == "json") return json_report(options.reaches, found);
    std::string report;
    for (const InputFile& file : found) report += shown(file.path) + '\n';
    return report;
}

void write_per_input(const CovOptions& options, const Corpus& corpus, const ModuleSet& modules) {
    const std::vector<std::string> names = distinct_names(corpus.files, '.' + options.format);
    InstructionCounter counter(modules);
    LighthouseWriter writer(modules, options.renames);
    corpus.run(corpus.files, Arrivals::with, [&](const Run& run) {
        const fs::path path = fs::path(options.output) / names[run.input];
        write_all(open_for_writing(path, O_EXCL).get(),
                  as_bytes(lighthouse_report(options, writer, counter.count(run))), path);
    });
    writer.warn_of_unused_renames();
}

void write_report(const CovOptions& options, const Corpus& corpus,
                  const std::optional<Corpus>& against, const RunOrigin& origin,
                  const std::function<void()>& prepare) {
    const ModuleSet& modules = origin.modules;
    if (options.per_input) {
        make_empty_folder(options.output);
        prepare();
        write_per_input(options, corpus, modules);
        return;
    }
    const std::optional<ReachedCode> baseline =
        options.baseline.empty() ? std::nullopt
                                 : std::optional(read_reached_code(options.baseline));
    Output out(options.output);
    prepare();
    std::string text;
    if (against) {
        text = comparison_report(options, corpus, *against, modules);
    } else if (baseline) {
        text = change_report(options, *baseline, corpus, modules);
    } else if (!options.reaches.empty()) {
        text = reach_report(options, corpus, modules);
    } else {
        text = whole_report(options, corpus, modules, origin);
    }
    out.fill([&] { out.write(text); });
}

/// Writes the report, and returns the exit status.
int report(
    const CovOptions& options, const Corpus& corpus, const std::optional<Corpus>& against,
    const RunOrigin& origin, const std::function<void()>& prepare = [] {}) {
    if (!options.fail_under) {
        write_report(options, corpus, against, origin, prepare);
        return kExitDone;
    }
    // Whatever the report does with the runs, they are added up on their way to it.
    CorpusCoverage measured;
    Corpus watched = corpus;
    watched.run = [&](const std::vector<InputFile>& files, Arrivals, const RunReader& reader) {
        CoverageTally tally;
        std::vector<InputResult> results = corpus.run(files, Arrivals::with, [&](const Run& run) {
            tally.add(run);
            reader(run);
        });
        measured = tally.finish(results);
        return results;
    };
    write_report(options, watched, against, origin, prepare);

    const ProgramCode code(origin.modules, {&measured});
    const Share blocks = ProgramCoverage(code, measured).totals.blocks;
    if (options.fail_under->is_met_by(blocks)) return kExitDone;
    log_line("failed",
             fmt::format("{} of {} blocks are covered, which is {}; --fail-under asks for {}",
                         blocks.covered, blocks.total, percent_text(blocks),
                         options.fail_under->text()));
    return kExitTooLittleCovered;
}

/// Throws an Error if a report stands where --against takes inputs.
void check_against(const CovOptions& options) {
    if (const std::optional<std::string> kind = describe_report_at(options.against)) {
        throw Error(
            "--against runs inputs, and {} is {}.\nTo compare with a report, save it with --format "
            "json and give it to --baseline. To run it as an input, put it in a folder.",
            shown(options.against), *kind);
    }
}

int cover_recording(const CovOptions& options, const RecordingSpec& recording) {
    if (!options.against.empty())
        throw Error(
            "--against runs inputs, and a recording has no program to run.\nCompare the reports of "
            "--format edges.");
    const OutputCheck check(options.output);
    check.keep_baseline(options.baseline);
    check_recording_is_kept(check, recording);
    ModuleSet modules;
    const auto play = [&](const std::vector<InputFile>& files, Arrivals arrivals,
                          const RunReader& reader) {
        return read_recording(
            files.front(),
            [&](TraceSink& sink) {
                if (is_crash_record(recording.trace)) {
                    play_crash_record(recording.trace, modules, sink, recording.symfs);
                } else {
                    play_recording(recording, modules, sink);
                }
            },
            arrivals, reader);
    };
    std::error_code unknown;
    const std::uintmax_t size = fs::file_size(recording.trace, unknown);
    return report(options, {recording.trace, {{recording.trace, unknown ? 0 : size}}, play},
                  std::nullopt, {shell_words({recording.trace}), modules});
}

int cover_inputs(const CovOptions& options, const Words& command) {
    if (options.inputs.empty())
        throw Error("cov needs -i INPUTS.\nGive it a file, a folder or a campaign.");
    Corpus corpus{options.inputs, list_corpus(options.inputs)};
    Target target = options.target.resolve(command, {options.inputs, Recall::For::same_name});
    std::optional<Corpus> against;
    if (!options.against.empty()) against = {options.against, list_corpus(options.against)};

    OutputCheck check(options.output);
    check.add_target(target);
    check.keep_baseline(options.baseline);
    for (Corpus* each : {&corpus, against ? &*against : nullptr}) {
        if (each == nullptr) continue;
        check.keep(each->files);
        each->files = open_captures(target, std::move(each->files));
    }

    ModuleSet modules;
    CorpusRuns runs(target, modules, options.runs, {options.inputs, options.against});
    corpus.run = [&](const std::vector<InputFile>& files, Arrivals arrivals,
                     const RunReader& reader) {
        std::vector<InputResult> results = runs.run(files, arrivals, reader);
        // It may be that only one of two corpora loads a module.
        if (!against || &files == &against->files) runs.check_modules();
        warn_of_outcomes(results);
        return results;
    };
    if (against) against->run = corpus.run;
    const RunOrigin origin{shell_words(target.spec.command), modules, &target,
                           std::bind_front(&CorpusRuns::remember, &runs)};
    return report(options, corpus, against, origin, [&] {
        open_streams(target);
        runs.settle(corpus.files);
    });
}

}  // namespace

int cov_verb(const Arguments& arguments) {
    CovOptions options;
    if (!options.parse(arguments.options)) return kExitDone;
    check_against(options);
    const bool names_target = !options.inputs.empty() || !arguments.command.empty();
    const std::optional<RecordingSpec> recording =
        options.recording.resolve(names_target, options.target.modules(), options.runs.workers);
    return recording ? cover_recording(options, *recording)
                     : cover_inputs(options, arguments.command);
}

}  // namespace branchfuzz
