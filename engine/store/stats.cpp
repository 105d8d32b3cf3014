#include "engine/store/stats.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <sstream>

#include "engine/store/shelf.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

constexpr std::array<std::string_view, 4> kActivityNames{"fuzzing", "loading", "waiting-for-space",
                                                         "stopped"};

double percent(std::size_t part, std::size_t whole) {
    return whole == 0 ? 0 : 100.0 * static_cast<double>(part) / static_cast<double>(whole);
}

/// afl-whatsup evaluates the file as shell code, with each value in double quotes.
std::string inert(std::string_view text) {
    std::string result = printable(text);
    for (char& letter : result) {
        if (std::string_view("\"$`\\").find(letter) != std::string_view::npos) letter = '_';
    }
    return result;
}

/// The keys that are written as they are, and read back.
template <typename AnyStats, typename Visit>
void for_each_key(AnyStats& stats, Visit visit) {
    visit("start_time", stats.start_time);
    visit("last_update", stats.last_update);
    visit("run_time", stats.totals.run_time);
    visit("fuzzer_pid", stats.pid);
    visit("cycles_done", stats.totals.cycles_done);
    visit("cycles_wo_finds", stats.cycles_wo_finds);
    visit("execs_done", stats.totals.execs_done);
    visit("execs_per_sec", stats.execs_per_sec);
    visit("execs_ps_last_min", stats.recent_execs_per_sec);
    visit("corpus_count", stats.corpus_count);
    visit("corpus_favored", stats.corpus_favored);
    visit("corpus_found", stats.corpus_found);
    visit("corpus_imported", stats.corpus_imported);
    visit("corpus_checked", stats.totals.corpus_checked);
    visit("max_depth", stats.max_depth);
    visit("cur_item", stats.cur_item);
    visit("pending_favs", stats.pending_favs);
    visit("pending_total", stats.pending_total);
    visit("saved_crashes", stats.saved_crashes);
    visit("saved_hangs", stats.saved_hangs);
    visit("saved_mem_errors", stats.saved_memory_errors);
    visit("saved_unconfirmed", stats.saved_unconfirmed);
    visit("total_crashes", stats.totals.total_crashes);
    visit("total_tmout", stats.totals.total_timeouts);
    visit("lost_traces", stats.totals.lost_traces);
    visit("refused_runs", stats.totals.refused_runs);
    visit("last_find", stats.totals.last_find);
    visit("last_crash", stats.totals.last_crash);
    visit("last_hang", stats.totals.last_hang);
    visit("exec_timeout", stats.exec_timeout_ms);
    visit("edges_found", stats.edges_found);
    visit("total_edges", stats.total_edges);
    visit("var_byte_count", stats.unstable_edges);
    visit("workers", stats.workers);
    visit("mutators", stats.mutators);
    visit("focus", stats.focus);
    visit("starts", stats.starts);
    visit("host", stats.host);
    visit("tracer_reason", stats.tracer_reason);
    visit("mode_reason", stats.mode_reason);
    visit("afl_version", stats.version);
}

std::string as_value(std::uint64_t number) {
    return std::to_string(number);
}
std::string as_value(double number) {
    return fmt::format("{:.2f}", number);
}
std::string as_value(const std::string& text) {
    return inert(text);
}
std::string as_value(const MutatorStats& each) {
    return fmt::format("{} {} {} {}", plain_word(each.name), each.runs, each.finds, each.share);
}
std::string as_value(const FocusStats& each) {
    std::string place = inert(each.place);
    std::ranges::replace(place, ' ', '_');
    return place + ' ' + (each.distance ? as_value(*each.distance) : "none");
}
std::string as_value(const InstanceStart& each) {
    return fmt::format("{:.2f} {}", each.date, each.run_time);
}
template <typename Item>
std::string as_value(const std::vector<Item>& items) {
    std::string text;
    for (const Item& item : items) text += (text.empty() ? "" : " ") + as_value(item);
    return text;
}

void read_value(std::string_view text, std::uint64_t& number) {
    std::from_chars(text.begin(), text.end(), number);
}
void read_value(std::string_view text, double& number) {
    std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
    if (!std::isfinite(number) || number < 0) number = 0;
}
void read_value(std::string_view text, std::string& value) {
    value = text;
}
void read_value(std::string_view text, std::vector<MutatorStats>& all) {
    std::istringstream words{std::string(text)};
    for (MutatorStats each; words >> each.name >> each.runs >> each.finds >> each.share;)
        all.push_back(each);
}
void read_value(std::string_view text, std::vector<FocusStats>& all) {
    std::istringstream words{std::string(text)};
    for (std::string place, distance; words >> place >> distance;) {
        all.push_back({place});
        if (distance != "none") read_value(distance, all.back().distance.emplace());
    }
}
void read_value(std::string_view text, std::vector<InstanceStart>& all) {
    std::istringstream words{std::string(text)};
    for (InstanceStart each; words >> each.date >> each.run_time;) all.push_back(each);
}

std::map<std::string_view, std::string_view> values_in(std::string_view text) {
    std::map<std::string_view, std::string_view> values;
    for (text = text.substr(0, text.rfind('\n') + 1); !text.empty();) {
        const std::string_view line = take_line(text);
        const std::size_t colon = line.find(':');
        if (colon == std::string_view::npos) continue;
        const std::size_t start = std::min(line.find_first_not_of(' ', colon + 1), line.size());
        values.emplace(line.substr(0, line.find_first_of(" :")), line.substr(start));
    }
    return values;
}

}  // namespace

std::string_view name_of(Activity activity) {
    return kActivityNames.at(static_cast<std::size_t>(activity));
}

void StatsTotals::catch_up_with(const fs::path& input) {
    const std::string name = input.filename();
    run_time = std::max(run_time, number_in_name(name, "time").value_or(0) / 1000);
    execs_done = std::max(execs_done, number_in_name(name, "execs").value_or(0));
}

double Stats::stability() const {
    return 100 - percent(std::min(unstable_edges, edges_found), edges_found);
}

double Stats::bitmap_coverage() const {
    return percent(edges_found, std::max(total_edges, edges_found));
}

std::string format_fuzzer_stats(const Stats& stats) {
    std::string text;
    const auto add = [&](std::string_view key, const auto& value) {
        text += fmt::format("{:<18}: {}\n", key, as_value(value));
    };
    for_each_key(stats, add);
    add("stability", as_value(stats.stability()) + '%');
    add("bitmap_cvg", as_value(stats.bitmap_coverage()) + '%');
    add("activity", std::string(name_of(stats.activity)));
    add("afl_banner", plain_word(stats.banner));
    add("target_mode", plain_word(stats.tracer) + ' ' + plain_word(stats.mode));
    add("command_line", stats.command_line);
    return text;
}

Stats parse_fuzzer_stats(std::string_view text) {
    std::map<std::string_view, std::string_view> values = values_in(text);
    Stats stats;
    for_each_key(stats, [&](std::string_view key, auto& value) { read_value(values[key], value); });
    for (std::size_t i = 0; i < kActivityNames.size(); ++i) {
        if (values["activity"] == kActivityNames[i]) stats.activity = static_cast<Activity>(i);
    }
    stats.banner = values["afl_banner"];
    stats.command_line = values["command_line"];
    if (stats.version.starts_with("branchfuzz")) {
        const std::string_view both = values["target_mode"];
        stats.tracer = both.substr(0, both.find(' '));
        stats.mode = both.substr(both.rfind(' ') + 1);
    }
    return stats;
}

Stats read_fuzzer_stats(const fs::path& instance) {
    constexpr std::size_t kLargestStats = 1 << 20;
    const fs::path path = instance / "fuzzer_stats";
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored)) return {};
    return parse_fuzzer_stats(as_text(read_file(path, kLargestStats)));
}

std::string host_name() {
    utsname machine{};
    uname(&machine);
    return plain_word(machine.nodename);
}

}  // namespace branchfuzz
