#include "engine/store/stats.h"

#include <fmt/core.h>
#include <unistd.h>

#include <charconv>

#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

double percent(std::size_t part, std::size_t whole) {
    return whole == 0 ? 0 : 100.0 * static_cast<double>(part) / static_cast<double>(whole);
}

double bitmap_coverage(const Stats& stats) {
    return percent(stats.edges_found, std::max(stats.total_edges, stats.edges_found));
}

std::uint64_t value_of(std::string_view text, std::string_view key) {
    while (!text.empty()) {
        std::string_view line = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(line.size() + 1, text.size()));
        if (line.substr(0, line.find_first_of(" :")) != key) continue;
        line.remove_prefix(std::min(line.find_first_not_of(" :", key.size()), line.size()));
        std::uint64_t value = 0;
        std::from_chars(line.begin(), line.end(), value);
        return value;
    }
    return 0;
}

/// afl-whatsup evaluates the file as shell code, and only some versions leave this line out.
std::string inert(std::string_view text) {
    std::string result = printable(text);
    for (char& letter : result) {
        if (std::string_view("\"$`\\").find(letter) != std::string_view::npos) letter = '_';
    }
    return result;
}

}  // namespace

double Stats::stability() const {
    return 100 - percent(unstable_edges, edges_found);
}

std::string format_fuzzer_stats(const Stats& stats) {
    std::string text;
    const auto add = [&](std::string_view key, const auto& value) {
        text += fmt::format("{:<18}: {}\n", key, value);
    };
    add("start_time", stats.start_time);
    add("last_update", stats.last_update);
    add("run_time", stats.totals.run_time);
    add("fuzzer_pid", getpid());
    add("cycles_done", stats.totals.cycles_done);
    add("cycles_wo_finds", stats.cycles_wo_finds);
    add("execs_done", stats.totals.execs_done);
    add("execs_per_sec", fmt::format("{:.2f}", stats.execs_per_sec));
    add("corpus_count", stats.corpus_count);
    add("corpus_favored", stats.corpus_favored);
    add("corpus_found", stats.corpus_found);
    add("corpus_imported", 0);
    add("max_depth", stats.max_depth);
    add("cur_item", stats.cur_item);
    add("pending_favs", stats.pending_favs);
    add("pending_total", stats.pending_total);
    add("stability", fmt::format("{:.2f}%", stats.stability()));
    add("bitmap_cvg", fmt::format("{:.2f}%", bitmap_coverage(stats)));
    add("saved_crashes", stats.saved_crashes);
    add("saved_hangs", stats.saved_hangs);
    add("saved_unconfirmed", stats.saved_unconfirmed);
    add("total_crashes", stats.total_crashes);
    add("total_tmout", stats.total_timeouts);
    add("lost_traces", stats.lost_traces);
    add("refused_runs", stats.refused_runs);
    add("last_find", stats.totals.last_find);
    add("last_crash", stats.totals.last_crash);
    add("last_hang", stats.totals.last_hang);
    add("exec_timeout", stats.exec_timeout_ms);
    add("edges_found", stats.edges_found);
    add("total_edges", std::max(stats.total_edges, stats.edges_found));
    add("var_byte_count", stats.unstable_edges);
    add("workers", stats.workers);
    add("afl_banner", plain_word(stats.banner));
    add("afl_version", "branchfuzz-" BRANCHFUZZ_VERSION);
    add("target_mode", plain_word(stats.tracer) + ' ' + plain_word(stats.mode));
    add("command_line", inert(stats.command_line));
    return text;
}

StatsTotals parse_stats_totals(std::string_view text) {
    return {value_of(text, "run_time"),    value_of(text, "execs_done"),
            value_of(text, "cycles_done"), value_of(text, "last_find"),
            value_of(text, "last_crash"),  value_of(text, "last_hang")};
}

std::string_view plot_header() {
    return "# relative_time, cycles_done, cur_item, corpus_count, pending_total, pending_favs, "
           "map_size, saved_crashes, saved_hangs, max_depth, execs_per_sec, total_execs, "
           "edges_found\n";
}

std::string format_plot_row(const Stats& stats) {
    return fmt::format(
        "{}, {}, {}, {}, {}, {}, {:.2f}%, {}, {}, {}, {:.2f}, {}, {}\n", stats.totals.run_time,
        stats.totals.cycles_done, stats.cur_item, stats.corpus_count, stats.pending_total,
        stats.pending_favs, bitmap_coverage(stats), stats.saved_crashes, stats.saved_hangs,
        stats.max_depth, stats.recent_execs_per_sec, stats.totals.execs_done, stats.edges_found);
}

}  // namespace branchfuzz
