#pragma once

#include <string>
#include <vector>

namespace branchfuzz {

struct ChartSeries {
    struct Point {
        double seconds = 0;
        double value = 0;
    };

    std::string name;
    std::vector<Point> points;
    /// It sums up the other series, and is drawn dashed in the text's colour.
    bool is_summary = false;
};

/// Values over time, as an SVG element that needs no style sheet. Its text takes `currentColor`.
struct LineChart {
    static constexpr int kWidth = 520;
    static constexpr int kHeight = 260;

    [[nodiscard]] std::string svg() const;
    /// The attributes that draw the line of the series at `position`, for a legend elsewhere.
    [[nodiscard]] std::string stroke_of(std::size_t position) const;

    std::string title;
    /// The legend names the first few.
    std::vector<ChartSeries> series;
    bool has_legend = true;
};

}  // namespace branchfuzz
