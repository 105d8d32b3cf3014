#include "engine/status/campaign_status.h"

#include <fcntl.h>
#include <sys/file.h>

#include <csignal>
#include <ctime>
#include <set>

#include "engine/store/campaign_folder.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

/// A process id may have been given to another program since, but only a fuzzer holds the lock.
bool has_live_writer(const fs::path& instance, std::uint64_t pid) {
    std::error_code ignored;
    if (!fs::exists(fmt::format("/proc/{}", pid), ignored)) return false;
    const Descriptor folder(open(instance.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    return flock(folder.get(), LOCK_SH | LOCK_NB) != 0;
}

bool is_running(const fs::path& instance, const Stats& stats, std::uint64_t now) {
    // Enough for a copy that is made every few minutes.
    constexpr std::uint64_t kLongestSilence = 600;
    if (stats.activity == Activity::stopped) return false;
    const bool is_here = stats.host.empty() || stats.host == host_name();
    return is_here ? has_live_writer(instance, stats.pid)
                   : stats.last_update + kLongestSilence >= now;
}

/// Returns how many it has added.
std::size_t read_crashes(const fs::path& shelf, const GroupIndex& index,
                         std::vector<SavedCrash>& crashes) {
    const std::vector<fs::path> paths = shelved_in(shelf);
    for (const fs::path& path : paths)
        crashes.push_back(
            SavedCrash::at(path, recorded_verdict(path).value_or(Verdict{}).title, index));
    return paths.size();
}

InstanceStatus read_instance(const fs::path& folder, std::uint64_t now) {
    InstanceStatus instance{.folder = folder};
    try {
        instance.stats = read_fuzzer_stats(folder);
        instance.is_running = is_running(folder, instance.stats, now);
        instance.history = read_history(folder);
        const GroupIndex index = read_group_index(folder);
        instance.stats.saved_crashes = read_crashes(folder / "crashes", index, instance.crashes);
        instance.stats.saved_memory_errors =
            read_crashes(folder / kMemoryErrorsFolder, index, instance.crashes);
    } catch (const Error& error) {
        const std::string_view message = error.what();
        warn(message.substr(0, message.find('\n')));
    }
    return instance;
}

void add_up(CampaignStatus& status) {
    CampaignStatus::Totals& totals = status.totals;
    std::vector<SavedCrash> crashes;
    for (const InstanceStatus& instance : status.instances) {
        const Stats& stats = instance.stats;
        totals.running += instance.is_running ? 1 : 0;
        totals.run_time += stats.totals.run_time;
        totals.runs += stats.totals.execs_done;
        totals.speed += instance.speed();
        totals.corpus += stats.corpus_count;
        if (!stats.tracer.empty()) totals.edges = std::max(totals.edges, stats.edges_found);
        totals.crashes += stats.saved_crashes;
        totals.hangs += stats.saved_hangs;
        totals.memory_errors += stats.saved_memory_errors;
        totals.unconfirmed += stats.saved_unconfirmed;
        totals.lost_traces += stats.totals.lost_traces;
        totals.last_find = std::max(totals.last_find, stats.totals.last_find);
        std::ranges::copy(instance.crashes, std::back_inserter(crashes));
    }
    status.ungrouped =
        std::erase_if(crashes, [](const SavedCrash& crash) { return crash.keys.empty(); });
    status.groups = one_of_each_group(crashes);
}

}  // namespace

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

std::string_view InstanceStatus::state() const {
    return name_of(is_running ? stats.activity : Activity::stopped);
}

double InstanceStatus::speed() const {
    if (!is_running) return 0;
    // afl-fuzz gives no recent speed in its first minute.
    const bool has_recent = !stats.tracer.empty() || stats.recent_execs_per_sec != 0;
    return has_recent ? stats.recent_execs_per_sec : stats.execs_per_sec;
}

CampaignStatus read_campaign_status(const fs::path& folder) {
    CampaignStatus status{.folder = folder, .now = static_cast<std::uint64_t>(std::time(nullptr))};
    std::vector<fs::path> instances = list_instances(folder);
    if (instances.empty() && is_instance(folder)) instances = {fs::canonical(folder)};
    if (instances.empty()) {
        const std::string why =
            access(folder.c_str(), R_OK) != 0 ? errno_text() : "no folder in it has a queue";
        throw Error("{} holds no campaign: {}.\nName the folder that `fuzz -o` was given.",
                    shown(folder), why);
    }
    for (const fs::path& instance : instances)
        status.instances.push_back(read_instance(instance, status.now));
    add_up(status);
    return status;
}

}  // namespace branchfuzz
