#include "engine/cli/examiner_tracers.h"
#include "engine/cli/function_options.h"
#include "engine/cli/outputs.h"
#include "engine/cli/server_inputs.h"
#include "engine/cli/target_study.h"
#include "engine/cli/tracer_choice.h"
#include "engine/cli/verbs.h"
#include "engine/replay/output.h"
#include "engine/replay/triage.h"
#include "engine/store/crash_inputs.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

/// The inputs that were found with one target, and where that is recorded.
struct Batch {
    fs::path place;
    std::vector<InputFile> files{};
};

/// Instances, resumes and records may each have other options. There is at least one batch.
std::vector<Batch> sort_by_target(const fs::path& crashes, const std::vector<InputFile>& files) {
    using Key = std::tuple<Words, Words, Words, Bytes, bool>;
    const auto key_of = [](const fs::path& place) -> std::optional<Key> {
        try {
            const std::optional<RecordedTarget> found = find_recorded_target(place);
            if (!found) return std::nullopt;
            const TargetRecord& target = found->record.target;
            return Key{target.target_options, target.command, target.environment, target.lead_in,
                       found->is_own};
        } catch (const Error&) {
            // It is named when it is read.
            return std::nullopt;
        }
    };
    std::vector<Batch> batches;
    std::map<std::optional<Key>, std::size_t> positions;
    const std::optional<Key> common = key_of(crashes);
    for (const InputFile& file : files) {
        const std::optional<Key> own = key_of(file.path);
        const auto [entry, is_new] = positions.try_emplace(own ? own : common, batches.size());
        if (is_new) batches.push_back({own ? file.path : crashes});
        batches[entry->second].files.push_back(file);
    }
    // Plain inputs among records go with one of those.
    if (const auto plain = positions.find(std::nullopt);
        plain != positions.end() && batches.size() > 1)
        batches[plain->second].place = batches[plain->second == 0 ? 1 : 0].place;
    if (batches.empty()) batches.push_back({crashes});
    return batches;
}

/// Only the tracing of a crash shows all that the program loads.
void check_modules(const Target& target, const TriageJob& job, const Triage& sorted) {
    const bool has_crash = std::ranges::any_of(job.files, [&](const InputFile& file) {
        return std::ranges::any_of(sorted.groups, [&](const Triage::Group& group) {
            return std::ranges::binary_search(group.inputs, file.path);
        });
    });
    if (!has_crash) return;
    Words seen;
    for (const Examiner& examiner : job.examiners)
        std::ranges::move(examiner.modules_seen(), std::back_inserter(seen));
    target.check_modules(seen);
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
    std::vector<Target> targets;
    ModuleSet modules;
    const Symbolizer symbolizer(modules);
    std::deque<TriageJob> jobs;
    OutputCheck check(output);
    for (Batch& batch : sort_by_target(crashes, files)) {
        targets.push_back(
            target_options.resolve(arguments.command, {batch.place, Recall::For::any}));
        check.add_target(targets.back());
        check.keep(batch.files);
        jobs.push_back({open_captures(targets.back(), std::move(batch.files))});
    }
    if (files.empty()) warn(shown(crashes) + " holds no crashes");
    Output out(output);
    open_streams(targets.front());

    for (std::size_t i = 0; i < jobs.size(); ++i) {
        Target& target = targets[i];
        TriageJob& job = jobs[i];
        const std::vector<Bytes> samples = samples_of(job.files);
        if (!job.files.empty()) settle_function(target, samples);
        choose_tracer(target, samples, TakesPt::if_refused);
        if (!job.files.empty()) study_target(target, samples.front());
        job.cores = target.worker_cores(workers, job.files.size());
        job.timeout = examining_timeout(target);
        const std::size_t largest = largest_crash_input(job.files);
        for (const int core : job.cores)
            job.examiners.emplace_back(
                make_examiner_tracers(target, modules,
                                      {core, largest, job.cores.size() * jobs.size()}),
                modules, symbolizer);
    }
    const Triage sorted = triage(jobs);
    if (!sorted.others.empty() && !sorted.input_touched)
        warn(targets.front().ignored_input_message());
    for (std::size_t i = 0; i < jobs.size(); ++i) check_modules(targets[i], jobs[i], sorted);

    const std::map<std::string, std::string (*)(const Triage&, CodeGuide&)> reports{
        {"text", triage_text}, {"json", triage_json}, {"sarif", triage_sarif}};
    out.fill(
        [&] { out.write(reports.at(format)(sorted, jobs.front().examiners.front().guide())); });
    return kExitDone;
}

}  // namespace branchfuzz
