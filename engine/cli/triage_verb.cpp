#include "engine/cli/examiner_tracers.h"
#include "engine/cli/function_options.h"
#include "engine/cli/outputs.h"
#include "engine/cli/server_inputs.h"
#include "engine/cli/target_history.h"
#include "engine/cli/target_study.h"
#include "engine/cli/tracer_choice.h"
#include "engine/cli/verbs.h"
#include "engine/fuzz/options.h"
#include "engine/replay/baseline.h"
#include "engine/replay/output.h"
#include "engine/replay/triage_reports.h"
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

struct TriageArguments {
    std::string crashes;
    std::string format = "text";
    std::string output;
    std::string workers;
    std::string baseline;
    std::string fail_on;
    TargetOptions target;
};

/// Returns false if it has printed the help.
bool parse_triage(const Words& words, TriageArguments& given) {
    OptionParser parser("triage", "Sorts crashing inputs into groups, one for each bug.",
                        "branchfuzz triage -i afl-out/default/crashes -- readelf -a @@");
    parser.add_value("-i,--input", "CRASHES", given.crashes, "A file, a folder or a campaign");
    parser.add_value("--format", "NAME", given.format, "text, json or sarif");
    parser.add_value("-o,--output", "FILE", given.output,
                     "Write the report there, not to standard output");
    parser.add_value("-j,--workers", "N", given.workers,
                     "How many run at once; by default, one a core");
    parser.add_value("--baseline", "PATH", given.baseline,
                     "A campaign or a JSON report, whose findings are run on this build");
    parser.add_value("--fail-on", "WHICH", given.fail_on,
                     "Exit with 1 if there is any finding, or a new one: any or new");
    given.target.add_to(parser);
    if (!parser.parse(words)) return false;
    check_format(given.format, {"text", "json", "sarif"});
    if (given.crashes.empty() && given.baseline.empty())
        throw Error("triage needs -i CRASHES.\nGive it a file, a folder or a campaign.");
    if (!given.fail_on.empty() && given.fail_on != "any" && given.fail_on != "new")
        throw Error("--fail-on takes any or new, not '{}'.", printable(given.fail_on));
    return true;
}

/// Adds the baseline's inputs that `files` lacks, and gives the others the names that they have
/// there.
void add_baseline(Baseline& baseline, std::vector<InputFile>& files) {
    std::error_code error;
    std::map<fs::path, fs::path> names;
    for (const InputFile& file : files)
        names.emplace(fs::weakly_canonical(file.path, error), file.path);
    for (Baseline::Group& group : baseline.groups) {
        for (Baseline::Input& input : group.inputs) {
            const std::uintmax_t size = fs::file_size(input.path, error);
            if (error) continue;
            const auto [name, is_new] =
                names.emplace(fs::weakly_canonical(input.path, error), input.path);
            if (is_new) files.push_back({input.path, size});
            input.path = name->second;
        }
    }
}

void prepare(Target& target, ModuleSet& modules, const Symbolizer& symbolizer,
             const std::string& workers, std::size_t jobs, TriageJob& job) {
    const std::vector<Bytes> samples = samples_of(job.files);
    if (!job.files.empty()) settle_function(target, samples);
    choose_tracer(target, samples, TakesPt::if_refused);
    if (!job.files.empty()) study_target(target, samples.front());
    equip(job, target, modules, symbolizer, workers, jobs);
    job.hang_timeout = target.timeout ? job.timeout : CampaignOptions{}.timeout;
    job.search_cause = [&](const CauseRequest& request, CodeGuide& guide) {
        return search_cause(target, modules, request, guide);
    };
}

/// What could not be checked is never passed.
bool fails(const Triage& sorted, const std::string& fail_on) {
    if (fail_on.empty()) return false;
    if (!sorted.has_baseline) {
        return !sorted.groups.empty() ||
               std::ranges::any_of(sorted.others, [](const Triage::Other& other) {
                   return other.outcome.kind == Outcome::Kind::timed_out;
               });
    }
    return std::ranges::any_of(sorted.changes, [&](const Triage::Change& change) {
        return fail_on == "any" ? change.fate != Fate::fixed
                                : change.is_unknown || change.fate == Fate::not_checked;
    });
}

}  // namespace

int triage_verb(const Arguments& arguments) {
    TriageArguments given;
    if (!parse_triage(arguments.options, given)) return kExitDone;
    std::vector<InputFile> files =
        given.crashes.empty() ? std::vector<InputFile>{} : list_crashes(given.crashes);
    if (files.empty() && !given.crashes.empty()) warn(shown(given.crashes) + " holds no crashes");
    Baseline baseline = given.baseline.empty() ? Baseline{} : read_baseline(given.baseline);
    add_baseline(baseline, files);

    std::vector<Target> targets;
    ModuleSet modules;
    const Symbolizer symbolizer(modules);
    std::deque<TriageJob> jobs;
    OutputCheck check(given.output);
    if (!given.baseline.empty()) check.keep(given.baseline);
    for (Batch& batch :
         sort_by_target(given.crashes.empty() ? given.baseline : given.crashes, files)) {
        targets.push_back(given.target.resolve(arguments.command, {batch.place, Recall::For::any}));
        check.add_target(targets.back());
        check.keep(batch.files);
        jobs.push_back({open_captures(targets.back(), std::move(batch.files))});
        for (const Baseline::Group& group : baseline.groups) {
            if (group.is_hang) jobs.back().hangs.insert(group.inputs.front().path);
        }
    }
    Output out(given.output);
    open_streams(targets.front());
    for (std::size_t i = 0; i < jobs.size(); ++i)
        prepare(targets[i], modules, symbolizer, given.workers, jobs.size(), jobs[i]);

    Triage sorted = triage(jobs);
    if (!sorted.others.empty() && !sorted.input_touched)
        warn(targets.front().ignored_input_message());
    for (std::size_t i = 0; i < jobs.size(); ++i) check_modules(targets[i], jobs[i], sorted);
    CodeGuide& guide = jobs.front().examiners.front().guide();
    if (!given.baseline.empty()) compare_with_baseline(baseline, guide, sorted);
    const std::map<std::string, std::string (*)(const Triage&, CodeGuide&)> reports{
        {"text", triage_text}, {"json", triage_json}, {"sarif", triage_sarif}};
    out.fill([&] { out.write(reports.at(given.format)(sorted, guide)); });
    return fails(sorted, given.fail_on) ? kExitFoundCrash : kExitDone;
}

}  // namespace branchfuzz
