#include "engine/cli/examiner_tracers.h"
#include "engine/cli/outputs.h"
#include "engine/cli/tracer_choice.h"
#include "engine/cli/verbs.h"
#include "engine/replay/output.h"
#include "engine/replay/triage.h"
#include "engine/store/crash_inputs.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

/// A folder of crash records that is in no campaign has the target that they share.
fs::path place_of_target(const fs::path& crashes, const std::vector<InputFile>& files,
                         bool names_program) {
    if (find_instance(crashes)) return crashes;
    std::optional<RecordedTarget> first;
    for (const InputFile& file : files) {
        std::optional<RecordedTarget> next;
        try {
            if (is_crash_record(file.path)) next = find_recorded_target(file.path);
        } catch (const Error&) {
            // The report lists it.
            continue;
        }
        if (!first) first = next;
        if (!first || !next) continue;
        const TargetRecord& one = first->record.target;
        const TargetRecord& other = next->record.target;
        if (one.target_options == other.target_options &&
            (names_program || one.command == other.command))
            continue;
        throw Error(
            "{} and {} record different targets.\nTriage the records of each in a folder of their "
            "own.",
            shown(first->file), shown(next->file));
    }
    return first ? first->file : crashes;
}

}  // namespace

int triage_verb(const Arguments& arguments) {
    OptionParser parser("triage", "Sorts crashing inputs into groups, one for each bug.",
                        "branchfuzz triage -i afl-out/default/crashes -- readelf -a @@");
    std::string crashes;
    std::string format = "text";
    std::string output;
    std::string workers;
    TargetOptions target_options;
    parser.add_value("-i,--input", "CRASHES", crashes, "A file, a folder or a campaign");
    parser.add_value("--format", "NAME", format, "text, json or sarif");
    parser.add_value("-o,--output", "FILE", output,
                     "Write the report there, not to standard output");
    parser.add_value("-j,--workers", "N", workers, "How many run at once; by default, one a core");
    target_options.add_to(parser);
    if (!parser.parse(arguments.options)) return kExitDone;
    check_format(format, {"text", "json", "sarif"});
    if (crashes.empty())
        throw Error("triage needs -i CRASHES.\nGive it a file, a folder or a campaign.");

    const std::vector<InputFile> files = list_crashes(crashes);
    const bool names_program = target_options.names_program(arguments.command);
    Target target = target_options.resolve(
        arguments.command, {place_of_target(crashes, files, names_program), Recall::For::any});
    if (files.empty()) warn(shown(crashes) + " holds no crashes");
    OutputCheck check(output);
    check.add_target(target);
    check.keep(files);
    Output out(output);
    open_streams(target);
    choose_tracer(target, samples_of(files), TakesPt::if_refused);

    ModuleSet modules;
    const Symbolizer symbolizer(modules);
    const std::vector<int> cores = target.worker_cores(workers, files.size());
    const std::size_t largest = largest_crash_input(files);
    std::deque<Examiner> examiners;
    for (const int core : cores) {
        examiners.emplace_back(make_examiner_tracers(target, modules, {core, largest}), modules,
                               symbolizer);
    }
    const Triage sorted = triage(files, examiners, cores, examining_timeout(target));
    if (!sorted.others.empty() && !sorted.input_touched) warn(target.ignored_input_message());
    Words seen;
    for (const Examiner& examiner : examiners)
        std::ranges::move(examiner.modules_seen(), std::back_inserter(seen));
    if (!sorted.groups.empty()) target.check_modules(seen);

    const std::map<std::string, std::string (*)(const Triage&, CodeGuide&)> reports{
        {"text", triage_text}, {"json", triage_json}, {"sarif", triage_sarif}};
    out.fill([&] { out.write(reports.at(format)(sorted, examiners.front().guide())); });
    return kExitDone;
}

}  // namespace branchfuzz
