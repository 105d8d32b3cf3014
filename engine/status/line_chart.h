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
};

/// Values over time, as an SVG element that needs no style sheet. Its text takes `currentColor`.
struct LineChart {
    static constexpr int kWidth = 520;
    static constexpr int kHeight = 260;

    [[nodiscard]] std::string svg() const;

    std::string title;
    /// The legend names the first few.
    std::vector<ChartSeries> series;
};

}  // namespace branchfuzz
