#include <thread>

#include "engine/cli/examiner_tracers.h"
#include "engine/cli/function_options.h"
#include "engine/cli/known_errors.h"
#include "engine/cli/outputs.h"
#include "engine/cli/remote_loop.h"
#include "engine/cli/resumption.h"
#include "engine/cli/server_inputs.h"
#include "engine/cli/target_study.h"
#include "engine/cli/tracer_choice.h"
#include "engine/cli/verbs.h"
#include "engine/fuzz/campaign.h"
#include "engine/store/own_targets.h"
#include "tracer/base/interrupt.h"
#include "tracer/base/log.h"
#include "tracer/sources/target_checks.h"

namespace branchfuzz {
namespace {

using namespace std::chrono_literals;
using WallTime = std::chrono::steady_clock;

WorkerTracers make_tracers(const Target& target, std::unique_ptr<Tracer> coverage,
                           ModuleSet& modules, Placement placement) {
    return {
        placement.core, std::move(coverage),
        make_examiner_tracers(without_output(target), modules, placement, Examines::beside_worker),
        make_compare_tracer(target, modules, placement)};
}

void check_streams(const FuzzOptions& given, const Target& target, const CampaignOptions& options) {
    OutputCheck check;
    check.add_target(target);
    check.keep(options.seeds);
    check.keep_sources({.dictionaries = given.dictionaries,
                        .foreign_folders = given.foreign_folders,
                        .grammars = given.grammars,
                        .mutators = given.mutators});
}

std::vector<Bytes> campaign_samples(const FuzzOptions& given, const CampaignOptions& options) {
    const bool has_only_queue = options.seeds.empty() && is_instance(given.instance());
    return samples_of(has_only_queue ? list_inputs(given.instance()) : options.seeds);
}

void settle_campaign(Target& target, CampaignRecord& record, const FuzzOptions& given,
                     const CampaignOptions& options) {
    if (!target.is_tracer_open && !target.spec.function.is_given() && !target.agent) return;
    const std::vector<Bytes> samples = campaign_samples(given, options);
    settle_function(target, samples);
    choose_remote_loop(target, samples);
    record.target.lead_in = target.record.lead_in;
    if (!target.is_tracer_open) return;
    choose_tracer(target, samples, TakesPt::if_faster);
    record.tracer = name_of(target.source);
    record.tracer_reason = target.source_reason;
}

/// Fuzzes one build of the program.
CampaignResult fuzz_build(Target& target, CampaignOptions& options, CampaignFolder& folder,
                          const FuzzOptions& given, const std::vector<int>& cores) {
    // What a campaign has stored stays usable, whatever -G was when it did.
    for (const Shelf::Item& item : folder.queue().earlier()) {
        if (given.largest_input.empty() && item.file.size <= kLargestInput)
            options.largest_input = std::max(options.largest_input, item.file.size);
    }
    if (target.agent) target.agent->spec.in_flight_folder = folder.path() / "in-flight";
    if (!target.agent) options.program_build = build_of(target.spec.program());
    ModuleSet modules;
    options.make_fresh_tracer = [&] {
        return fresh_twin(target).make_tracer(modules,
                                              {cores.front(), options.largest_input, cores.size()});
    };
    const bool checks_queue = !given.no_memory_checks && !target.agent &&
                              target.spec.checks == abi::Checks::none && !has_own_heap(target.spec);
    const auto make_checked_tracers = [&](bool seeks_known_errors) -> CheckedTracers {
        Target checked = with_address_checks(target);
        if (seeks_known_errors) learn_known_errors(checked, campaign_samples(given, options));
        const Placement placement{cores.front(), options.largest_input, cores.size()};
        remember_as_own({checked.record});
        return {checked.make_tracer(modules, placement),
                make_examiner_tracers(checked, modules, placement)};
    };
    options.checks_all_runs = target.spec.checks != abi::Checks::none;
    if (options.checks_all_runs) learn_known_errors(target, campaign_samples(given, options));
    options.make_checked_tracers = nullptr;
    if (checks_queue) options.make_checked_tracers = make_checked_tracers;
    const auto make_all_tracers = [&] {
        std::vector<InputFile> inputs = options.seeds;
        if (inputs.empty() && !folder.queue().earlier().empty())
            inputs.push_back(folder.queue().earlier().front().file);
        std::vector<WorkerTracers> tracers;
        for (const int core : cores) {
            const Placement placement{core, options.largest_input, cores.size(), tracers.size()};
            std::unique_ptr<Tracer> coverage =
                tracers.empty()
                    ? study_target(target, samples_of(inputs).front(), modules, placement)
                    : target.make_tracer(modules, placement);
            tracers.push_back(make_tracers(target, std::move(coverage), modules, placement));
        }
        return tracers;
    };
    // The limit is looked at between runs. This ends a slow one, or the tracing of a crash.
    if (options.time_limit)
        interrupt_after(std::chrono::ceil<std::chrono::seconds>(*options.time_limit) + 2s);
    return run_campaign(options, folder, modules, make_all_tracers);
}

/// Waits until a build has left the file alone for a second. Throws if that takes a minute.
void wait_for_build(const fs::path& file) {
    const WallTime::time_point start = WallTime::now();
    WallTime::time_point changed = start;
    FileWatch::Stamp last;
    while (!interrupt_requested() && WallTime::now() - changed < 1s) {
        if (WallTime::now() - start > 1min) throw ProgramReplaced(file);
        const FileWatch::Stamp stamp = FileWatch::stamp_of(file);
        if (stamp != std::exchange(last, stamp) || stamp.size == 0) changed = WallTime::now();
        std::this_thread::sleep_for(100ms);
    }
}

/// Takes what has been used off the limits. False if nothing is left.
bool lower_limits(CampaignOptions& options, WallTime::duration time, std::uint64_t runs) {
    if (options.time_limit) *options.time_limit -= std::chrono::duration_cast<Duration>(time);
    if (options.run_limit) *options.run_limit -= std::min(runs, *options.run_limit);
    return options.time_limit.value_or(1s) > 0s && options.run_limit != 0;
}

}  // namespace

int fuzz_verb(const Arguments& arguments) {
    FuzzOptions given;
    if (!given.parse(arguments.options)) return kExitDone;
    Resumption resumption = resume_or_begin(given, arguments.command);
    auto& [target, record] = resumption;
    CampaignOptions options = given.for_campaign(target);
    options.command_line = shell_words(arguments.whole);
    check_streams(given, target, options);
    options.seeds = open_captures(target, std::move(options.seeds));
    settle_campaign(target, record, given, options);
    options.tracer_reason = target.source_reason;
    const std::vector<int> cores = target.worker_cores(given.workers);

    for (bool is_first = true;; is_first = false) {
        const WallTime::time_point start = WallTime::now();
        CampaignFolder folder(given.output, given.instance_name(), record);
        if (is_first) open_streams(target);
        const CampaignResult result = fuzz_build(target, options, folder, given, cores);
        if (given.stop_on_crash && result.crash_confirmed) return kExitFoundCrash;
        if (result.replaced.empty()) return kExitDone;

        note(fmt::format("{} has been replaced; the campaign goes on with the new build",
                         shown(result.replaced)));
        wait_for_build(result.replaced);
        if (interrupt_requested() || !lower_limits(options, WallTime::now() - start, result.runs))
            return kExitDone;
        record.builds = folder.builds();
        check_runnable(target.spec);
    }
}

}  // namespace branchfuzz
