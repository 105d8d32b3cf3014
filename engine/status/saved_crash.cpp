#include "engine/status/saved_crash.h"

#include <csignal>
#include <set>

#include "engine/store/campaign_folder.h"
#include "engine/store/place_name_text.h"

namespace branchfuzz {

std::vector<fs::path> shelved_in(const fs::path& shelf) {
    std::vector<fs::path> paths;
    std::error_code ignored;
    if (!fs::is_directory(shelf, ignored)) return paths;
    for (InputFile& file : list_inputs(shelf)) {
        if (file.path.filename().native().starts_with("id")) paths.push_back(std::move(file.path));
    }
    return paths;
}

SavedCrash SavedCrash::at(const fs::path& path, std::string verdict, const GroupIndex& index) {
    const std::string name = path.filename();
    const std::uint64_t signal = number_in_name(name, "sig").value_or(NSIG);
    SavedCrash crash{path,
                     {},
                     signal == 0     ? "none"
                     : signal < NSIG ? signal_name(static_cast<int>(signal))
                                     : "",
                     note_in_name(name, "at").value_or(""),
                     std::move(verdict)};
    if (const auto known = index.find(index_name_of(path)); known != index.end()) {
        crash.keys = known->second.keys;
        crash.state = known->second.state;
    } else if (const std::optional<std::string> key = note_in_name(name, "key")) {
        crash.keys = {*key};
    }
    return crash;
}

SavedCrash SavedCrash::read(const fs::path& path, const GroupIndex& index) try {
    const fs::path file = record_path_of(path);
    ModuleSet modules;
    CrashRecord record = read_crash_record(Spool::of_file(file), file, modules, as_recorded);
    SavedCrash crash = at(path, record.verdict.title, index);
    crash.detail = record.verdict.detail;
    crash.instruction = record.verdict.instruction;
    for (const Location place : record.places) {
        const std::string name = place_name_text(record.names[place]);
        crash.places.push_back(modules.describe(place) + (name.empty() ? "" : " " + name));
    }
    return crash;
} catch (const Error&) {
    return at(path, "", index);
}

bool SavedCrash::is_memory_error() const {
    return path.parent_path().filename() == kMemoryErrorsFolder;
}

std::string SavedCrash::verdict_and_state() const {
    if (state == IndexedFinding::State::open) return verdict;
    return fmt::format("{}{}({})", verdict, verdict.empty() ? "" : " ", name_of(state));
}

const std::string& SavedCrash::named_place() const {
    return places.empty() ? place : places.front();
}

std::vector<SavedCrash> one_of_each_group(std::span<const SavedCrash> crashes) {
    // Each key leads to another of its group, and at last to the one that stands for that.
    std::map<std::string, std::string> links;
    const auto root_of = [&](std::string key) {
        for (auto link = links.find(key); link != links.end(); link = links.find(key))
            key = link->second;
        return key;
    };
    // The keys of builds that a finding has been taken past.
    std::set<std::string> outdated;
    for (const SavedCrash& crash : crashes) {
        for (const std::string& key : crash.keys) {
            if (root_of(key) != root_of(crash.keys[0]))
                links[root_of(key)] = root_of(crash.keys[0]);
            if (crash.state != IndexedFinding::State::open) outdated.insert(key);
        }
    }
    std::vector<SavedCrash> groups;
    std::map<std::string, std::size_t> positions;
    std::set<std::size_t> open;
    for (const SavedCrash& crash : crashes) {
        const std::string key = crash.keys.empty() ? crash.path.native() : crash.keys.back();
        const auto [entry, is_new] = positions.try_emplace(root_of(key), groups.size());
        if (is_new) groups.push_back(crash);
        if (!outdated.contains(key)) open.insert(entry->second);
        SavedCrash& group = groups[entry->second];
        group.state = open.contains(entry->second) ? IndexedFinding::State::open
                                                   : std::max(group.state, crash.state);
    }
    return groups;
}

}  // namespace branchfuzz
