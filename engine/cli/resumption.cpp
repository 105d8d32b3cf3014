#include "engine/cli/resumption.h"

#include "engine/cli/tracer_choice.h"
#include "engine/mutate/dictionary.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

struct PathOption {
    const char* name;
    Words FuzzOptions::* typed;
    Words CampaignRecord::* recorded;
};
constexpr std::array<PathOption, 4> kPathOptions{{
    {"--dictionary", &FuzzOptions::dictionaries, &CampaignRecord::dictionaries},
    {"--foreign", &FuzzOptions::foreign_folders, &CampaignRecord::foreign_folders},
    {"--grammar", &FuzzOptions::grammars, &CampaignRecord::grammars},
    {"--mutator", &FuzzOptions::mutators, &CampaignRecord::mutators},
}};

void check_resumable(const fs::path& root, const fs::path& instance) {
    if (is_instance(instance)) return;
    const std::vector<fs::path> others = list_instances(root);
    if (others.empty()) {
        throw Error("-i - resumes a campaign, and {} holds none.\nGive -i a folder of seeds.",
                    shown(root));
    }
    throw Error(
        "-i - resumes an instance, and {} is none.\nName one, as with -S {}, or give -i a folder "
        "of seeds.",
        shown(instance), shown(others.front().filename()));
}

std::optional<RecordedTarget> earlier_record(const fs::path& instance) {
    std::error_code ignored;
    if (!fs::is_regular_file(instance / kCampaignRecordName, ignored) ||
        is_torn_campaign_record(instance))
        return std::nullopt;
    return find_recorded_target(instance);
}

void check_same_program(const fs::path& instance, const TargetRecord& earlier,
                        const TargetRecord& now) {
    if (earlier.command.empty() || program_name(earlier) == program_name(now) ||
        !holds_inputs(instance))
        return;
    throw Error(
        "{0} is a campaign of {1}, and {2} is another program.\nGive -o a new folder; -i {0} "
        "starts from this queue. If it is "
        "a new build, give it the file name {1}, in any folder.",
        shown(instance), shown(program_name(earlier)), shown(program_name(now)));
}

Words untyped(const std::string& option, const Words& recorded, const Words& typed) {
    Words words;
    for (const std::string& path : typed.empty() ? recorded : Words{})
        words.push_back(fmt::format("{}={}", option, path));
    return words;
}

Words absolute_paths(const Words& paths) {
    Words absolute;
    for (const std::string& path : paths)
        absolute.push_back(path.empty() ? path : fs::absolute(path).lexically_normal().native());
    return absolute;
}

void add_recorded(Words& paths, const Words& recorded) {
    const Words typed = absolute_paths(paths);
    std::ranges::copy_if(recorded, std::back_inserter(paths), [&](const std::string& path) {
        return std::ranges::count(typed, path) == 0;
    });
}

/// It may only have moved, in a new build.
void mention_other_function(const Target& target, const TargetRecord& earlier) {
    const std::string before = TargetSettings::from_words(earlier.target_options).function;
    const std::string& now = target.spec.function.place;
    if (!before.empty() && !now.empty() && before != now) {
        warn(
            fmt::format("this campaign has fuzzed {}, and from now on fuzzes {}.\nIf that is "
                        "another function, stop, and give it a folder of its own.",
                        printable(before), printable(now)));
    }
}

/// A campaign's findings and its queue go with the state that its lead-in leaves the program in.
void keep_lead_in(Target& target, const TargetRecord& earlier) {
    if (target.record.lead_in.empty() && target.record.target_options == earlier.target_options)
        target.spec.function.lead_in = target.record.lead_in = earlier.lead_in;
}

/// Dictionaries and folders add up. Any other option that is typed replaces the recorded one.
void recall_search(FuzzOptions& given, const CampaignRecord& record) {
    add_recorded(given.dictionaries, record.dictionaries);
    add_recorded(given.foreign_folders, record.foreign_folders);
    if (given.grammars.empty()) given.grammars = record.grammars;
    if (given.mutators.empty()) given.mutators = record.mutators;
    // An offset means something else in a new build.
    if (given.focus.empty() && given.only_resumes()) given.focus = record.focus;
}

}  // namespace

Resumption resume_or_begin(FuzzOptions& given, const Words& command) {
    const fs::path instance = given.instance();
    if (given.only_resumes()) check_resumable(given.output, instance);
    const std::optional<RecordedTarget> earlier = earlier_record(instance);
    const bool recalls_instance =
        given.only_resumes() || (earlier && given.target.names_program(command));
    Recall recall{given.seeds};
    if (recalls_instance) {
        recall = {instance, given.only_resumes() ? Recall::For::same_name : Recall::For::new_build};
        recall.other_rights = [&](const CampaignRecord& record) {
            Words words;
            for (const PathOption& option : kPathOptions)
                std::ranges::move(
                    untyped(option.name, record.*option.recorded, given.*option.typed),
                    std::back_inserter(words));
            return words;
        };
    }
    Target target = given.target.resolve(command, recall);
    CampaignRecord record;
    if (earlier) {
        check_same_program(instance, earlier->record.target, target.record);
        if (earlier->record.target.date != 0)
            target.spec.date = target.record.date = earlier->record.target.date;
        if (program_name(earlier->record.target) == program_name(target.record)) {
            record = earlier->record;
            keep_tracer(target, record);
        }
        mention_other_function(target, earlier->record.target);
        keep_lead_in(target, earlier->record.target);
        if (target.spec.guard_heap)
            keep_guard_alignment(earlier->record.target, target.record.environment);
        target.spec.base_environment = target.record.environment;
        if (earlier->is_own && recalls_instance && (given.only_resumes() || target.is_recalled)) {
            recall_search(given, record);
        }
    }
    target.record.instance = fs::weakly_canonical(fs::absolute(instance));
    const Words recorded = record.dictionaries;
    for (const PathOption& option : kPathOptions)
        record.*option.recorded = absolute_paths(given.*option.typed);
    record.focus = given.focus;
    record.target = target.record;
    std::erase_if(given.dictionaries, [&](const std::string& path) {
        const bool is_gone = std::ranges::count(recorded, path) != 0 &&
                             access(dictionary_file(path).c_str(), F_OK) != 0;
        if (is_gone)
            warn(
                fmt::format("the campaign's dictionary {} is gone; -x names another", shown(path)));
        return is_gone;
    });
    return {std::move(target), std::move(record)};
}

}  // namespace branchfuzz
