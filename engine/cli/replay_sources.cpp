#include "engine/cli/replay_sources.h"

#include "engine/cli/examiner_tracers.h"
#include "engine/cli/function_options.h"
#include "engine/cli/server_inputs.h"
#include "engine/cli/target_history.h"
#include "engine/cli/target_study.h"
#include "engine/cli/tracer_choice.h"
#include "engine/crash/portable_record.h"
#include "engine/store/campaign_folder.h"
#include "engine/store/crash_inputs.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

void warn_if_rebuilt(const Module& earlier, const Module& now) {
    if (earlier.name != now.name || earlier.image.identity() == now.image.identity()) return;
    warn(fmt::format(
        "{} has been rebuilt since this crash was found: its build id was {}, and is {}", now.name,
        earlier.image.identity(), now.image.identity()));
}

}  // namespace

CrashRecord ReplaySources::read(const RecordingSpec& spec) {
    if (!is_crash_record(spec.trace))
        return examine_recording(guide_,
                                 [&](TraceSink& sink) { play_recording(spec, modules_, sink); });
    CrashRecord record = read_crash_record(Spool::of_file(spec.trace), spec.trace, modules_,
                                           find_same_build, spec.symfs);
    guide_.adopt(record.names);
    return record;
}

const Target& ReplaySources::target_for(const fs::path& input) const {
    if (target_) return *target_;
    throw Error(
        "{} is no crash record, and no program is at hand to run it.\nReplay it with "
        "--format record, and give --against that.",
        shown(input));
}

Examination ReplaySources::run(const InputFile& file) {
    const bool is_record = is_crash_record(file.path);
    const Target& target = target_for(file.path);
    Examination examined = examine(target, file);
    const CrashRecord& record = examined.record;
    if (!record.crashed() && !target.withheld.empty() &&
        (is_record || is_crash_record(record_path_of(file.path)))) {
        throw Error(
            "{} does not crash without {}, which its run had. That does not show a fix.\nType "
            "those options again.",
            shown(file.path), shell_words(target.withheld));
    }
    compare_with_earlier(record, is_record ? file.path : record_path_of(file.path));
    return examined;
}

CauseSearch ReplaySources::cause_of(const Examination& run) {
    return search_cause(target_for({}), modules_, {run.record, run.failed_check}, guide_);
}

std::unique_ptr<History> ReplaySources::history_of(const CrashRecord& record) {
    return branchfuzz::history_of(target_for({}), modules_, record);
}

Examination ReplaySources::examine(const Target& target, const InputFile& file) {
    const Bytes input = read_crash_input(file);
    Examiner::Request request{.input = input,
                              .timeout = examining_timeout(target),
                              .tries = 5,
                              .traces_any_run = true,
                              .timing = timing_};
    schedule_.apply(file.path, request);
    Examiner examiner(make_examiner_tracers(target, modules_, {.largest_input = input.size()}),
                      modules_, symbolizer_);
    Examination examined = examiner.examine(request);
    CrashRecord& record = examined.record;
    mention_other_schedule(request, record);
    target.check_modules(examiner.modules_seen());
    if (!record.outcome.input_touched) warn(target.ignored_input_message());
    if (timing_ && (target.agent || target.source != LocalSource::pt))
        warn(fmt::format("the tracer {} has no clock, so no times are shown; --tracer pt has one",
                         record.tracer));
    if (record.crashed()) examiner.count_reproductions(record, request.timeout);
    identify_files(record);
    return examined;
}

/// Says what has changed since the record at `path` was written, if there is one.
void ReplaySources::compare_with_earlier(const CrashRecord& now, const fs::path& path) const {
    if (!is_crash_record(path)) return;
    ModuleSet recorded;
    CrashRecord earlier;
    try {
        earlier = read_crash_record(Spool::of_file(path), path, recorded, as_recorded);
    } catch (const Error& error) {
        warn(error.what());
        return;
    }
    for (const ModuleId old_id : earlier.trace.numbers.ids()) {
        for (const ModuleId new_id : now.trace.numbers.ids())
            warn_if_rebuilt(recorded.at(old_id), modules_.at(new_id));
    }
    if (earlier.crashed() && !now.crashed()) {
        warn(fmt::format(
            "this input {}. The crash that it gave is kept:\nbranchfuzz replay --trace {}",
            now.outcome.kind == Outcome::Kind::timed_out ? "now hangs, which is no fix"
                                                         : "no longer crashes",
            shell_words({path})));
    }
}

void prepare_to_run(Target& target, std::span<InputFile> files) {
    for (InputFile& each : files) each = open_capture(target, each);
    const std::vector<Bytes> samples = samples_of(files);
    settle_function(target, samples);
    choose_tracer(target, samples, TakesPt::if_refused);
    study_target(target, samples.front());
}

}  // namespace branchfuzz
