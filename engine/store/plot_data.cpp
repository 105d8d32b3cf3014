#include "engine/store/plot_data.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <charconv>
#include <fstream>

namespace branchfuzz {
namespace {

constexpr std::size_t kLongestRow = 1023;

constexpr std::string_view kHeader =
    "# relative_time, cycles_done, cur_item, corpus_count, pending_total, pending_favs, map_size, "
    "saved_crashes, saved_hangs, max_depth, execs_per_sec, total_execs, edges_found\n";

/// Calls `visit(row, end)` for each line that has its end and is not too long.
template <typename Visit>
void for_each_row(const fs::path& path, Visit visit) {
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored)) return;
    std::ifstream file(path, std::ios::binary);
    std::array<char, kLongestRow + 1> row{};
    for (off_t end = 0; file.good();) {
        file.getline(row.data(), row.size());
        end += file.gcount();
        if (file.good()) {
            visit(std::string_view(row.data(), file.gcount() - 1), end);
        } else if (!file.eof() && !file.bad()) {
            file.clear();
            end += file.ignore(std::numeric_limits<std::streamsize>::max(), '\n').gcount();
        }
    }
}

}  // namespace

PlotPoint point_of(const Stats& stats) {
    return {stats.totals.run_time, stats.totals.execs_done, stats.edges_found, stats.corpus_count,
            stats.saved_crashes};
}

void PlotHistory::add(const PlotPoint& point) {
    while (!points_.empty() && points_.back().seconds >= point.seconds) points_.pop_back();
    append(point);
    while (points_.size() > kMostPoints) {
        step_ *= 2;
        for (const PlotPoint& kept : std::exchange(points_, {})) append(kept);
    }
}

void PlotHistory::bring_up_to_date(StatsTotals& totals) const {
    if (points_.empty()) return;
    totals.run_time = std::max(totals.run_time, points_.back().seconds);
    totals.execs_done = std::max(totals.execs_done, points_.back().runs);
}

void PlotHistory::append(const PlotPoint& point) {
    const std::size_t count = points_.size();
    if (count >= 2 && points_[count - 1].seconds - points_[count - 2].seconds < step_)
        points_.pop_back();
    points_.push_back(point);
}

std::string format_plot_row(const Stats& stats) {
    return fmt::format(
        "{}, {}, {}, {}, {}, {}, {:.2f}%, {}, {}, {}, {:.2f}, {}, {}\n", stats.totals.run_time,
        stats.totals.cycles_done, stats.cur_item, stats.corpus_count, stats.pending_total,
        stats.pending_favs, stats.bitmap_coverage(), stats.saved_crashes, stats.saved_hangs,
        stats.max_depth, stats.recent_execs_per_sec, stats.totals.execs_done, stats.edges_found);
}

std::optional<PlotPoint> parse_plot_row(std::string_view row) {
    std::array<std::uint64_t, 13> columns{};
    for (std::uint64_t& column : columns) {
        row.remove_prefix(std::min(row.find_first_not_of(' '), row.size()));
        if (std::from_chars(row.begin(), row.end(), column).ec != std::errc{}) return std::nullopt;
        row.remove_prefix(std::min(row.find(','), row.size() - 1) + 1);
    }
    return PlotPoint{columns[0], columns[11], columns[12], columns[3], columns[7]};
}

PlotHistory read_history(const fs::path& instance) {
    PlotHistory history;
    for_each_row(instance / "plot_data", [&](std::string_view row, off_t) {
        if (const std::optional<PlotPoint> point = parse_plot_row(row)) history.add(*point);
    });
    return history;
}

PlotWriter::PlotWriter(const fs::path& instance)
    : path_(instance / "plot_data"), file_(open_for_writing(path_, O_APPEND)) {
    for_each_row(path_, [&](std::string_view, off_t end) { size_ = end; });
    append(size_ == 0 ? kHeader : "");
}

void PlotWriter::add(const Stats& stats) {
    append(format_plot_row(stats));
}

void PlotWriter::append(std::string_view line) {
    // A kill or a full disk may have left part of a row.
    if (lseek(file_.get(), 0, SEEK_END) > size_ && ftruncate(file_.get(), size_) != 0)
        throw Error("cannot mend {}: {}.\nRemove it; no input is in it.", shown(path_),
                    errno_text());
    write_all(file_.get(), as_bytes(line), path_);
    size_ += std::ssize(line);
}

}  // namespace branchfuzz
