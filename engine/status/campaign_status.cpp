#include "engine/status/campaign_status.h"

#include <fcntl.h>
#include <sys/file.h>

#include <ctime>
#include <functional>

#include "engine/status/timeline.h"
#include "engine/store/campaign_folder.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"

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

void read_target(InstanceStatus& instance) {
    constexpr std::size_t kLargestCommand = 1 << 20;
    std::error_code ignored;
    instance.records_target = fs::is_regular_file(instance.folder / kCampaignRecordName, ignored);
    if (instance.records_target) {
        const TargetRecord target = read_campaign_record(instance.folder).target;
        // The other options may hold the values of variables, and a report is made to be shared.
        for (const char* name : {"--harness", "--function", "--socket"}) {
            if (const std::string value = target.option(name); !value.empty())
                instance.target.insert(instance.target.end(), {name, value});
        }
        // A harness's command is only its name again.
        if (!target.option("--harness").empty()) return;
        if (!instance.target.empty()) instance.target.emplace_back("--");
        std::ranges::copy(target.command, std::back_inserter(instance.target));
    } else if (fs::is_regular_file(instance.folder / "cmdline", ignored)) {
        const Bytes lines = read_file(instance.folder / "cmdline", kLargestCommand);
        for (std::string_view rest = as_text(lines); !rest.empty();)
            instance.target.emplace_back(take_line(rest));
    }
}

/// afl-fuzz adds to plot_data every 5 s, but writes fuzzer_stats only once a minute.
void take_later_plot_row(InstanceStatus& instance) {
    const std::vector<PlotPoint>& points = instance.history.points();
    Stats& stats = instance.stats;
    if (points.empty() || points.back().runs <= stats.totals.execs_done) return;
    instance.history.bring_up_to_date(stats.totals);
    stats.edges_found = points.back().edges;
    const PlotPoint before = points.size() > 1 ? points[points.size() - 2] : PlotPoint{};
    stats.recent_execs_per_sec =
        static_cast<double>(points.back().runs - std::min(before.runs, points.back().runs)) /
        std::max(static_cast<double>(points.back().seconds - before.seconds), 1.0);
}

/// Inputs are saved as they are found, so they are ahead of the figures while a fuzzer runs, and
/// after it has been killed.
void read_shelves(InstanceStatus& instance) {
    Stats& stats = instance.stats;
    const auto inputs_in = [&](std::string_view shelf, std::size_t& count) {
        std::vector<fs::path> paths = shelved_in(instance.folder / shelf);
        count = paths.size();
        // afl-fuzz may keep the names that another campaign has given to its seeds.
        if (instance.is_ours() && !paths.empty()) stats.totals.catch_up_with(paths.back());
        return paths;
    };
    inputs_in("queue", stats.corpus_count);
    inputs_in("unconfirmed", stats.saved_unconfirmed);
    instance.hangs = inputs_in("hangs", stats.saved_hangs);
    const GroupIndex index = read_group_index(instance.folder);
    for (const fs::path& path : inputs_in("crashes", stats.saved_crashes))
        instance.crashes.push_back(SavedCrash::read(path, index));
    for (const fs::path& path : inputs_in(kMemoryErrorsFolder, stats.saved_memory_errors))
        instance.crashes.push_back(SavedCrash::read(path, index));
}

InstanceStatus read_instance(const fs::path& folder, std::uint64_t now) {
    InstanceStatus instance{.folder = folder};
    Stats& stats = instance.stats;
    try {
        stats = read_fuzzer_stats(folder);
        instance.is_running = is_running(folder, stats, now);
        if (stats.starts.empty())
            stats.starts = {{static_cast<double>(stats.last_update), stats.totals.run_time}};
        instance.history = read_history(folder);
        take_later_plot_row(instance);
        read_shelves(instance);
        instance.history.add(point_of(stats));
        read_target(instance);
    } catch (const Error& error) {
        const std::string_view message = error.what();
        warn(message.substr(0, message.find('\n')));
    }
    return instance;
}

double runs_a_second(std::uint64_t runs, double seconds) {
    return static_cast<double>(runs) / (seconds > 0 ? seconds : 1);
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
        if (status.counts_edges_of(instance))
            totals.edges = std::max(totals.edges, stats.edges_found);
        totals.crashes += stats.saved_crashes;
        totals.hangs += stats.saved_hangs;
        totals.memory_errors += stats.saved_memory_errors;
        totals.unconfirmed += stats.saved_unconfirmed;
        totals.lost_traces += stats.totals.lost_traces;
        totals.last_find = std::max(totals.last_find, stats.totals.last_find);
        std::ranges::copy(instance.crashes, std::back_inserter(crashes));
    }
    totals.elapsed = Timeline(status.instances).length();
    totals.average_speed = runs_a_second(totals.runs, totals.elapsed);
    status.ungrouped =
        std::erase_if(crashes, [](const SavedCrash& crash) { return crash.keys.empty(); });
    status.groups = one_of_each_group(crashes);
}

}  // namespace

std::string_view InstanceStatus::state() const {
    return name_of(is_running ? stats.activity : Activity::stopped);
}

double InstanceStatus::speed() const {
    if (!is_running) return 0;
    // afl-fuzz gives no recent speed in its first minute.
    const bool has_recent = !stats.tracer.empty() || stats.recent_execs_per_sec != 0;
    return has_recent ? stats.recent_execs_per_sec : stats.execs_per_sec;
}

double InstanceStatus::seconds() const {
    const auto runs = static_cast<double>(stats.totals.execs_done);
    const auto whole = static_cast<double>(stats.totals.run_time);
    // The saved speed gives the fraction, unless it is only that since a resume.
    const double exact = stats.execs_per_sec > 0 ? runs / stats.execs_per_sec : 0;
    if (exact > whole && exact < whole + 1) return exact;
    return runs > 0 ? std::max(whole, 1.0) : whole;
}

double InstanceStatus::average_speed() const {
    return runs_a_second(stats.totals.execs_done, seconds());
}

std::vector<std::string> InstanceStatus::replay_command(const fs::path& input) const {
    std::vector<std::string> words{"branchfuzz", "replay", "-i", fs::absolute(input)};
    if (records_target || target.empty()) return words;
    words.emplace_back("--");
    std::ranges::copy(target, std::back_inserter(words));
    return words;
}

bool CampaignStatus::counts_edges_of(const InstanceStatus& instance) const {
    return instance.is_ours() || std::ranges::none_of(instances, &InstanceStatus::is_ours);
}

std::vector<SavedCrash> CampaignStatus::crash_groups() const {
    std::vector<SavedCrash> chosen = groups;
    std::erase_if(chosen, std::mem_fn(&SavedCrash::is_memory_error));
    return chosen;
}

std::vector<SavedCrash> CampaignStatus::memory_error_groups() const {
    std::vector<SavedCrash> chosen = groups;
    std::erase_if(chosen, std::not_fn(&SavedCrash::is_memory_error));
    return chosen;
}

const InstanceStatus& CampaignStatus::owner_of(const SavedCrash& crash) const {
    return *std::ranges::find_if(instances, [&](const InstanceStatus& instance) {
        return std::ranges::count(instance.crashes, crash.path, &SavedCrash::path) != 0;
    });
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
