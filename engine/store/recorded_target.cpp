#include "engine/store/recorded_target.h"

#include "engine/store/campaign_folder.h"
#include "engine/store/own_targets.h"

namespace branchfuzz {
namespace {

bool is_there(const fs::path& path) {
    std::error_code ignored;
    return fs::exists(path, ignored);
}

/// Follows what has moved together with the campaign, whose instance is now at `instance`.
CampaignRecord relocated(CampaignRecord record, const fs::path& instance) {
    TargetRecord& target = record.target;
    // Format 1 does not say where it was, and most campaigns are in the folder of their command.
    const fs::path was =
        !target.instance.empty()
            ? target.instance
            : target.folder / instance.parent_path().filename() / instance.filename();
    if (was == instance || target.command.empty()) return record;
    const auto moved = [&](const fs::path& path) {
        const fs::path place = (instance / path.lexically_relative(was) / "").lexically_normal();
        return place.has_relative_path() ? place.parent_path() : place;
    };

    const fs::path program = (target.folder / target.command.front()).lexically_normal();
    const bool has_program_moved =
        is_there(moved(program)) && (!target.instance.empty() || !is_there(program));
    const auto follow = [&](const std::string& path) {
        const bool has_moved = path.starts_with('/') && (has_program_moved || !is_there(path)) &&
                               is_there(moved(path));
        return has_moved ? moved(path).native() : path;
    };

    target.folder = follow(target.folder);
    for (auto* words : {&target.command, &target.target_options, &target.environment}) {
        for (std::string& word : *words) word = with_paths_changed(word, follow);
    }
    for (auto* paths :
         {&record.dictionaries, &record.foreign_folders, &record.grammars, &record.mutators}) {
        for (std::string& path : *paths) path = follow(path);
    }
    return record;
}

std::optional<RecordedTarget> read_target(const fs::path& path,
                                          const std::optional<fs::path>& instance) {
    CampaignRecord stored;
    fs::path file = path;
    if (is_crash_record(path)) {
        ModuleSet modules;
        stored.target = read_crash_record(Spool::of_file(path), path, modules, as_recorded).target;
    }
    if (stored.target.command.empty()) {
        if (!instance) return std::nullopt;
        stored = read_campaign_record(*instance);
        file = *instance / kCampaignRecordName;
    }
    const fs::path place = instance.value_or("");
    CampaignRecord record = place.empty() ? stored : relocated(stored, place);
    const bool is_own =
        is_users_own(file) && is_remembered_as_own(stored, record == stored ? "" : place);
    return RecordedTarget{std::move(record), file, is_own};
}

}  // namespace

std::optional<RecordedTarget> find_recorded_target(const fs::path& path) {
    const std::optional<fs::path> instance = find_instance(path);
    std::optional<RecordedTarget> current = read_target(path, instance);
    if (!current || current->record.target.command.empty() ||
        !is_crash_record(record_path_of(path)))
        return current;

    // The campaign may have been resumed with other options since this finding.
    std::optional<RecordedTarget> own;
    try {
        own = read_target(record_path_of(path), instance);
    } catch (const Error&) {
        return current;
    }
    const TargetRecord& now = current->record.target;
    if (!own || own->record.target.command.empty()) return current;
    TargetRecord& then = own->record.target;
    if (then.target_options == now.target_options &&
        (then.date == 0 || then.environment == now.environment))
        return current;
    const std::string& program = now.command.front();
    const bool is_relative = then.folder != now.folder && is_there(now.folder / program);
    then.command.front() =
        is_relative ? (now.folder / program).lexically_normal().native() : program;
    own->is_own = own->is_own && current->is_own;
    return own;
}

std::string with_paths_changed(const std::string& word,
                               const std::function<std::string(const std::string&)>& change) {
    if (std::string whole = change(word); whole != word) return whole;
    std::string changed;
    for (std::size_t start = 0, end = 0; start <= word.size(); start = end + 1) {
        end = std::min(word.find_first_of("=:", start), word.size());
        const std::string piece = word.substr(start, end - start);
        const bool is_name = word[end] == '=';
        changed += (is_name || piece.empty() ? piece : change(piece)) + word.substr(end, 1);
    }
    return changed;
}

}  // namespace branchfuzz
