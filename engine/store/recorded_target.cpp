#include "engine/store/recorded_target.h"

#include "engine/store/crash_record.h"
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
    const auto build = record.builds.find(kProgramBuild);
    const auto is_recorded_build = [&](const fs::path& file) {
        return build != record.builds.end() && build_of(file) == build->second;
    };
    const bool has_program_moved =
        is_there(moved(program)) &&
        (!is_there(program) || (!is_recorded_build(program) && is_recorded_build(moved(program))));
    const auto follow = [&](const std::string& path) {
        const bool has_moved = path.starts_with('/') && (has_program_moved || !is_there(path)) &&
                               is_there(moved(path));
        return has_moved ? moved(path).native() : path;
    };

    target.folder = follow(target.folder);
    for (auto* words : {&target.command, &target.target_options, &target.environment}) {
        for (std::string& word : *words) word = with_paths_changed(word, follow);
    }
    for (auto* paths : {&record.dictionaries, &record.foreign_folders}) {
        for (std::string& path : *paths) path = follow(path);
    }
    return record;
}

}  // namespace

std::optional<RecordedTarget> find_recorded_target(const fs::path& path) {
    const std::optional<fs::path> instance = find_instance(path);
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
