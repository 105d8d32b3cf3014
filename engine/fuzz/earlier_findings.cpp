#include "engine/fuzz/earlier_findings.h"

#include <fmt/format.h>

#include "engine/fuzz/disk_room.h"
#include "engine/store/crash_inputs.h"
#include "engine/store/recorded_target.h"
#include "tracer/base/log.h"
#include "tracer/base/numbers.h"

namespace branchfuzz {
namespace {

Provenance origin_of(const CampaignState& state, const Shelf::Item& item) {
    return state.progress.stamp(
        {.seed_name = index_name_of(item.file.path), .schedule = schedule_of(item.file.path)});
}

/// Earlier hangs are run so that they are not saved again. A crash gets its record if the
/// campaign's end has come between the two, and is examined if that came before either.
void recall_findings(CampaignState& state, Runner& runner) {
    const std::size_t largest = state.options.largest_input;
    for (const SavedCrash& crash : state.findings.crashes()) {
        if (!crash.verdict.empty() || state.progress.is_stopped()) continue;
        if (const auto input = read_input({crash.path}, largest))
            runner.investigator().record_again(*input, crash.path);
    }
    for (const Shelf::Item& item : state.folder.unconfirmed().earlier()) {
        if (note_in_name(item.file.path.filename().native(), "why") != "not-examined" ||
            state.progress.is_over())
            continue;
        if (const auto input = read_input(item.file, largest))
            runner.investigator().confirm_again(*input, origin_of(state, item));
    }
    for (const Shelf::Item& hang : state.folder.hangs().earlier()) {
        if (state.progress.is_over()) break;
        // Under the usual schedule it exits, and its edges explain no hang.
        if (schedule_of(hang.file.path) != kUsualSchedule) continue;
        if (const auto input = read_input(hang.file, largest)) runner.recall_hang(*input);
    }
}

/// A memory error shows only under the checker, which this makes when it is first needed.
class Investigators {
public:
    Investigators(CampaignState& state, Investigator& plain) : state_(state), plain_(plain) {}

    /// Null if the finding cannot be checked.
    Investigator* for_finding(const fs::path& path) {
        if (state_.options.checks_all_runs || !was_checked(path)) return &plain_;
        if (!checked_ && state_.options.make_checked_tracers) {
            checked_.emplace(Examiner(state_.options.make_checked_tracers(true).examiner,
                                      state_.modules, state_.symbolizer),
                             state_.options, state_.progress, state_.findings);
        }
        return checked_ ? &*checked_ : nullptr;
    }

private:
    static bool was_checked(const fs::path& path) {
        try {
            const std::optional<RecordedTarget> found = find_recorded_target(record_path_of(path));
            return path.parent_path().filename() == kMemoryErrorsFolder ||
                   (found && std::ranges::any_of(found->record.target.target_options,
                                                 [](const std::string& word) {
                                                     return word.starts_with("--check-");
                                                 }));
        } catch (const Error&) {
            return false;
        }
    }

    CampaignState& state_;
    Investigator& plain_;
    std::optional<Investigator> checked_;
};

/// A recursion takes seconds to trace again, and its record's call stack is enough for its group.
/// Returns whether the finding is one.
bool regroup_recursion(Findings& findings, const fs::path& finding) try {
    const fs::path path = record_path_of(finding);
    ModuleSet modules;
    Examination crash{read_crash_record(Spool::of_file(path), path, modules, as_recorded)};
    const CrashRecord& record = crash.record;
    if (!record.outcome.crash.stack_overflow || !record.other_ending.empty() ||
        record.ending.stack.empty())
        return false;
    if (findings.is_indexed(finding)) return true;
    const Symbolizer symbolizer(modules);
    CodeGuide guide(modules, symbolizer);
    crash.group = group_of(guide, record.outcome.crash, {record.ending}, "").group;
    findings.regroup(finding, crash, modules, false);
    return true;
} catch (const DiskFull&) {
    throw;
} catch (const Error&) {
    return false;
}

/// Those that groups.json lacks have only the key in their name, which other rules may have given.
void regroup_findings(CampaignState& state, Investigators& investigators, bool is_new_build) {
    for (const Shelf* shelf : {&state.folder.crashes(), &state.folder.memory_errors()}) {
        for (const Shelf::Item& item : shelf->earlier()) {
            const fs::path& path = item.file.path;
            if (!is_new_build && state.findings.is_indexed(path)) continue;
            if (regroup_recursion(state.findings, path)) continue;
            Investigator* const investigator = investigators.for_finding(path);
            if (const auto input = read_input(item.file, state.options.largest_input);
                input && investigator != nullptr)
                investigator->regroup(*input, path, is_new_build);
        }
    }
}

void rerun_findings(CampaignState& state, Investigators& investigators) {
    CampaignFolder& folder = state.folder;
    std::size_t count = 0;
    std::size_t remaining = 0;
    for (const Shelf* shelf : {&folder.crashes(), &folder.memory_errors(), &folder.hangs(),
                               &folder.unconfirmed(), &folder.variants()}) {
        const bool is_grouped = shelf == &folder.crashes() || shelf == &folder.memory_errors();
        for (const Shelf::Item& item : shelf->earlier()) {
            const fs::path& path = item.file.path;
            const std::optional<Bytes> input = read_input(item.file, state.options.largest_input);
            Investigator* const investigator = investigators.for_finding(path);
            if (!input || investigator == nullptr) continue;
            const bool fails = is_grouped
                                   ? investigator->recheck(*input, path, origin_of(state, item))
                                   : investigator->confirm_again(*input, origin_of(state, item));
            if (shelf == &folder.variants()) continue;
            ++count;
            remaining += fails ? 1 : 0;
            if (!fails && shelf != &folder.unconfirmed())
                note(fmt::format("the new build no longer fails on {}", shown(path)));
        }
    }
    if (count != 0)
        note(fmt::format("the new build still fails on {} of {}", remaining,
                         counted(count, "earlier finding")));
}

Builds builds_now(const CampaignState& state) {
    Builds builds = state.folder.builds();
    if (!state.options.program_build.empty()) builds[kProgramBuild] = state.options.program_build;
    for (const ModuleId id : state.edges.modules())
        builds[state.modules.at(id).name] = state.modules.at(id).image.identity();
    return builds;
}

}  // namespace

void recognise_findings(CampaignState& state, Runner& runner) {
    const auto earlier = state.folder.builds().find(kProgramBuild);
    Investigators investigators(state, runner.investigator());
    regroup_findings(
        state, investigators,
        earlier != state.folder.builds().end() && earlier->second != state.options.program_build);
}

void take_up_findings(CampaignState& state, Runner& runner) {
    const Builds earlier = state.folder.builds();
    const Builds builds = builds_now(state);
    std::set<std::string> rebuilt;
    for (const auto& [name, build] : earlier) {
        if (builds.at(name) != build)
            rebuilt.insert(shown(name == kProgramBuild ? state.options.banner : name));
    }
    const auto record = [&](const Builds& done) {
        with_room(state.progress, [&] { state.folder.record_target(done); });
    };
    // The new builds are recorded only once all findings have run on them.
    record(rebuilt.empty() ? builds : earlier);
    Investigators investigators(state, runner.investigator());
    if (!rebuilt.empty()) {
        note(fmt::format("the program has changed: resuming with a new build of {}",
                         fmt::join(rebuilt, " and ")));
        state.progress.corpus_checked = 0;
        rerun_findings(state, investigators);
        record(builds);
    }
    regroup_findings(state, investigators, false);
    recall_findings(state, runner);
}

}  // namespace branchfuzz
