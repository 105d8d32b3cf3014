/// plot_data: a row of figures now and then, in the columns that afl-plot reads.
#pragma once

#include <optional>
#include <vector>

#include "engine/store/stats.h"

namespace branchfuzz {

struct PlotPoint {
    bool operator==(const PlotPoint&) const = default;

    std::uint64_t seconds = 0;
    std::uint64_t runs = 0;
    std::uint64_t edges = 0;
    std::uint64_t corpus = 0;
    std::uint64_t crashes = 0;
};

PlotPoint point_of(const Stats& stats);

/// A campaign's course, thinned to a few hundred points however long it is. The first point and
/// the latest are always kept.
class PlotHistory {
public:
    static constexpr std::size_t kMostPoints = 400;

    /// A point that goes back in time replaces those after it.
    void add(const PlotPoint& point);
    [[nodiscard]] const std::vector<PlotPoint>& points() const { return points_; }
    /// Raises the time and the runs to those of the latest point.
    void bring_up_to_date(StatsTotals& totals) const;

private:
    void append(const PlotPoint& point);

    std::vector<PlotPoint> points_;
    /// The least time between points, but for the latest.
    std::uint64_t step_ = 1;
};

std::string format_plot_row(const Stats& stats);

/// Nothing unless it starts with 13 numbers.
std::optional<PlotPoint> parse_plot_row(std::string_view row);

/// That of the instance folder `instance`. Rows that are broken, torn or over 1,023 bytes long are
/// passed over.
PlotHistory read_history(const fs::path& instance);

/// Adds rows to an instance's plot_data, and leaves none torn.
class PlotWriter {
public:
    explicit PlotWriter(const fs::path& instance);

    void add(const Stats& stats);

private:
    void append(std::string_view line);

    fs::path path_;
    Descriptor file_;
    /// Where the last whole row ends.
    off_t size_ = 0;
};

}  // namespace branchfuzz
