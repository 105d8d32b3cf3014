#include "engine/fuzz/earlier_findings.h"

#include <fmt/format.h>

#include "engine/fuzz/disk_room.h"
#include "engine/store/crash_inputs.h"
#include "tracer/base/log.h"
#include "tracer/base/numbers.h"

namespace branchfuzz {
namespace {

Provenance origin_of(const CampaignState& state, std::string_view shelf, const Shelf::Item& item) {
    return state.progress.stamp({.seed_name = fmt::format("{}-{:06}", shelf, item.id),
                                 .schedule = schedule_of(item.file.path)});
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
            runner.investigator().confirm_again(*input, origin_of(state, "unconfirmed", item));
    }
    for (const Shelf::Item& hang : state.folder.hangs().earlier()) {
        if (state.progress.is_over()) break;
        // Under the usual schedule it exits, and its edges explain no hang.
        if (schedule_of(hang.file.path) != kUsualSchedule) continue;
        if (const auto input = read_input(hang.file, largest)) runner.recall_hang(*input);
    }
}

void rerun_findings(CampaignState& state, Investigator& investigator) {
    CampaignFolder& folder = state.folder;
    std::size_t count = 0;
    std::size_t remaining = 0;
    for (const auto& [kind, shelf] : {std::pair{"crashes", &folder.crashes()},
                                      {"hangs", &folder.hangs()},
                                      {"unconfirmed", &folder.unconfirmed()}}) {
        for (const Shelf::Item& item : shelf->earlier()) {
            const std::optional<Bytes> input = read_input(item.file, state.options.largest_input);
            if (!input) continue;
            ++count;
            if (investigator.confirm_again(*input, origin_of(state, kind, item))) {
                ++remaining;
            } else if (shelf != &folder.unconfirmed()) {
                note(fmt::format("the new build no longer fails on {}", shown(item.file.path)));
            }
        }
    }
    if (count != 0)
        note(fmt::format("the new build still fails on {} of {}", remaining,
                         counted(count, "earlier finding")));
}

}  // namespace

void take_up_findings(CampaignState& state, Runner& runner) {
    const Builds earlier = state.folder.builds();
    Builds builds = earlier;
    if (!state.options.program_build.empty()) builds[kProgramBuild] = state.options.program_build;
    for (const ModuleId id : state.edges.modules())
        builds[state.modules.at(id).name] = state.modules.at(id).image.identity();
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
    if (!rebuilt.empty()) {
        note(fmt::format("the program has changed: resuming with a new build of {}",
                         fmt::join(rebuilt, " and ")));
        state.progress.corpus_checked = 0;
        rerun_findings(state, runner.investigator());
        record(builds);
    }
    recall_findings(state, runner);
}

}  // namespace branchfuzz
