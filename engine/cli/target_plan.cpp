#include "engine/cli/target_plan.h"

#include <fmt/format.h>

#include "tracer/abi/channel.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"
#include "tracer/process/target_spec.h"
#include "tracer/sources/agent/remote_modules.h"

namespace branchfuzz {
namespace {

TargetPlan as_typed(const TargetSettings& typed, const Words& command) {
    return {typed,
            {.folder = fs::current_path(),
             .command = command,
             .environment = small_environment(),
             .date = coming_midnight()}};
}

TargetPlan as_recorded(const RecordedTarget& recorded) {
    TargetPlan plan{.record = recorded.record.target, .is_recalled = true};
    try {
        plan.settings = TargetSettings::from_words(std::exchange(plan.record.target_options, {}));
    } catch (const Error& error) {
        std::string_view cause = error.what();
        throw Error(
            "{} records a target that cannot be used: {}\nName the program after --, with its "
            "options.",
            shown(recorded.file), take_line(cause));
    }
    plan.record.instance.clear();
    if (plan.record.date == 0) {
        plan.record.date = coming_midnight();
        plan.record.environment = small_environment();
        keep_guard_alignment(recorded.record.target, plan.record.environment);
    }
    return plan;
}

bool applies(const Recall& recall, const TargetPlan& typed, const RecordedTarget& recorded,
             const TargetSettings& settings) {
    const bool is_remote = !settings.agent.empty();
    if (typed.settings.harness.empty() != settings.harness.empty() ||
        (!typed.settings.agent.empty() && !is_remote))
        return false;
    if (program_name(typed.record.command.front(), is_remote) !=
        program_name(recorded.record.target))
        return recall.programs == Recall::For::any && typed.settings.agent.empty() != is_remote;
    if (recall.programs != Recall::For::new_build) return true;
    const auto build = recorded.record.builds.find(kProgramBuild);
    if (typed.record.command.front() != recorded.record.target.command.front()) return true;
    return !is_remote && build != recorded.record.builds.end() &&
           build_of(program_of(typed)) != build->second;
}

void withhold_rights(TargetPlan& plan, const TargetPlan& typed, const RecordedTarget& recorded,
                     const Recall& recall) {
    plan.withheld = plan.settings.take_rights(typed.settings);
    Words rights = plan.withheld;
    std::ranges::move(recall.other_rights(recorded.record), std::back_inserter(rights));
    if (rights.empty()) return;
    if (typed.record.command.empty()) {
        throw Error(
            "{} is not known to have been made by you on this machine, and asks for: {}\n"
            "It runs: {}\n"
            "If you trust it, type those options again. To go without them, name the program after "
            "--.",
            shown(recorded.file), shell_words(rights), shell_words(plan.record.command));
    }
    warn(fmt::format("{} also has {}, which counts only if it is typed again", shown(recorded.file),
                     shell_words(rights)));
}

/// Of the two, one's relative paths stay as they are, and the other's are made absolute.
void share_folder(TargetPlan& plan, TargetPlan& typed) {
    const fs::path& here = typed.record.folder;
    if (plan.record.folder == here) return;
    std::error_code ignored;
    const bool stays_there = typed.record.command.size() <= 1 && typed.settings.agent.empty() &&
                             fs::is_directory(plan.record.folder, ignored);
    const bool is_remote = !typed.settings.agent.empty() || !plan.settings.agent.empty();
    if (is_remote) {
        // Only the agent's own command has paths on this machine.
        if (!typed.settings.agent.empty() || !fs::is_directory(plan.record.folder, ignored))
            plan.record.folder = here;
        return;
    }
    TargetPlan& moved = stays_there ? typed : plan;
    if (stays_there && !typed.record.command.empty())
        typed.record.command.front() = program_of(typed);
    moved.settings.anchor(moved.record.folder);
    for (std::string& entry : moved.record.environment) {
        if (entry.starts_with("LD_")) entry = anchored_variable(entry, moved.record.folder);
    }
    if (!stays_there) plan.record.folder = here;
}

void change_program(TargetPlan& plan, const TargetPlan& typed) {
    const bool is_remote = !plan.settings.agent.empty() || !typed.settings.agent.empty();
    Words command = typed.record.command;
    if (program_name(command.front(), is_remote) !=
        program_name(plan.record.command.front(), is_remote)) {
        const std::string old_name = program_name(plan.record.command.front(), is_remote);
        for (std::string& pattern : plan.settings.modules) {
            if (abi::module_matches(pattern.c_str(), old_name.c_str()))
                pattern = program_name(command.front(), is_remote);
        }
        plan.settings.mode.clear();
    }
    if (command.size() == 1)
        command.insert(command.end(), plan.record.command.begin() + 1, plan.record.command.end());
    plan.record.command = std::move(command);
    // A name is looked up where the user's shell would find it.
    if (!is_remote && plan.record.command.front().find('/') == std::string::npos &&
        typed.settings.harness.empty() &&
        variable_in(plan.record.environment, "PATH") !=
            variable_in(typed.record.environment, "PATH"))
        plan.record.command.front() = program_of(typed);
}

/// The recorded variables count, so that a later verb runs the same thing from any shell.
void mention_variables(const TargetPlan& plan, const Environment& now) {
    for (const std::string& entry : now) {
        const std::string_view name = name_in(entry);
        const bool is_deliberate = name.starts_with("LD_") || name.ends_with("SAN_OPTIONS") ||
                                   name.starts_with("BRANCHFUZZ_");
        if (is_deliberate && std::ranges::count(plan.record.environment, entry) == 0 &&
            !variable_in(plan.settings.environment, name))
            note(fmt::format("{0} is as it was recorded; --env {0} passes yours on", name));
    }
    if (!plan.settings.inherit_environment) return;
    Words missing = plan.record.inherited_names;
    std::erase_if(missing,
                  [](const std::string& name) { return std::getenv(name.c_str()) != nullptr; });
    if (!missing.empty())
        warn("these variables were passed on before, and are not set now: " + shell_words(missing));
}

void announce(const TargetPlan& plan, const RecordedTarget& recorded) {
    Words words = plan.record.environment;
    std::erase_if(words, [](const std::string& entry) { return !entry.starts_with("LD_"); });
    std::ranges::move(plan.settings.to_words(), std::back_inserter(words));
    words.emplace_back("--");
    words.insert(words.end(), plan.record.command.begin(), plan.record.command.end());
    note(fmt::format("using the {}'s target, from {}: {}",
                     recorded.file.filename() == kCampaignRecordName ? "campaign" : "record",
                     shown(plan.record.folder), shell_words(words)));
}

TargetPlan join(TargetPlan plan, TargetPlan typed, const RecordedTarget& recorded,
                const Recall& recall) {
    const bool names_program = !typed.record.command.empty();
    if (!recorded.is_own) withhold_rights(plan, typed, recorded, recall);
    if (!recorded.is_own && names_program && typed.settings.no_sandbox) {
        // A variable can load code into the user's own program.
        if (!plan.settings.environment.empty())
            warn(fmt::format(
                "under --no-sandbox, the variables in {} count only if they are typed again",
                shown(recorded.file)));
        plan.settings.environment.clear();
        plan.record.environment = typed.record.environment;
    }
    share_folder(plan, typed);
    if (names_program) change_program(plan, typed);
    plan.settings = plan.settings.with(typed.settings);
    // What is set before a command that could start a campaign is meant for it.
    if (names_program && recall.programs == Recall::For::new_build) {
        for (const std::string& entry : typed.record.environment)
            set_variable(plan.record.environment, entry);
        std::ranges::sort(plan.record.environment);
    }
    const bool runs_other_code = plan.record.command != typed.record.command ||
                                 plan.record.environment != typed.record.environment ||
                                 plan.settings.environment != typed.settings.environment ||
                                 plan.settings.working_folder != typed.settings.working_folder;
    plan.must_contain = !recorded.is_own && runs_other_code;
    if (runs_other_code || plan.settings.to_words() != typed.settings.to_words())
        announce(plan, recorded);
    mention_variables(plan, small_environment());
    return plan;
}

}  // namespace

TargetPlan plan_target(const TargetSettings& typed, Words command, const Recall& recall) {
    if (!typed.harness.empty()) {
        if (!command.empty() && command != Words{typed.harness})
            throw Error(
                "--harness names the target, so no program may follow --.\nGive one of them.");
        command = {typed.harness};
    }
    TargetPlan plan = as_typed(typed, command);
    if (command.empty()) {
        const std::optional<RecordedTarget> recorded = find_recorded_target(recall.place);
        if (!recorded) {
            throw Error(
                "no program is named, and {} is in no campaign that records one.\nEnd the command "
                "with -- PROGRAM [ARG...].",
                shown(recall.place));
        }
        if (recorded->record.target.command.empty())
            throw Error("{} records no program.\nName one after --.", shown(recorded->file));
        return join(as_recorded(*recorded), plan, *recorded, recall);
    }

    if (recall.programs == Recall::For::none) return plan;
    std::optional<RecordedTarget> recorded;
    TargetPlan earlier;
    try {
        recorded = find_recorded_target(recall.place);
        if (!recorded || recorded->record.target.command.empty()) return plan;
        earlier = as_recorded(*recorded);
    } catch (const Error& error) {
        std::string_view cause = error.what();
        warn(fmt::format("{}\nThe program runs with only the options that are typed.",
                         take_line(cause)));
        return plan;
    }
    return applies(recall, plan, *recorded, earlier.settings)
               ? join(earlier, plan, *recorded, recall)
               : plan;
}

std::string program_name(const std::string& program, bool is_remote) {
    const std::string name = program.substr(program.find_last_of(is_remote ? "/\\" : "/") + 1);
    return is_remote ? lower_case(name) : name;
}

fs::path program_of(const TargetPlan& plan) {
    return TargetSpec{.command = plan.record.command,
                      .base_folder = plan.record.folder,
                      .feed = &plan.settings.feed(),
                      .base_environment = plan.record.environment,
                      .environment = plan.settings.environment}
        .program();
}

void keep_guard_alignment(const TargetRecord& earlier, Environment& environment) {
    constexpr std::string_view kName = "BRANCHFUZZ_GUARD_ALIGNED";
    if (std::ranges::count(earlier.target_options, "--guard-heap") == 0 ||
        variable_in(environment, kName))
        return;
    const auto entry =
        earlier.date == 0 ? fmt::format("{}=0", kName) : variable_in(earlier.environment, kName);
    if (entry) environment.insert(environment.begin(), *entry);
}

std::string program_name(const TargetRecord& record) {
    const bool is_remote = std::ranges::any_of(
        record.target_options, [](const std::string& word) { return word.starts_with("--agent"); });
    return record.command.empty() ? "" : program_name(record.command.front(), is_remote);
}

}  // namespace branchfuzz
