#pragma once

#include <fmt/format.h>

#include "engine/status/line_chart.h"
#include "tracer/base/files.h"

namespace branchfuzz::testing {

/// Two in a row, on white.
inline void write_charts(const fs::path& path, const std::vector<LineChart>& charts) {
    std::string svg = fmt::format(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {} {}\" color=\"#1b222b\">\n"
        "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n",
        2 * LineChart::kWidth, (charts.size() + 1) / 2 * (LineChart::kHeight + 16));
    for (std::size_t i = 0; i < charts.size(); ++i) {
        svg +=
            fmt::format("<g transform=\"translate({} {})\">\n{}</g>\n", i % 2 * LineChart::kWidth,
                        8 + (i / 2 * (LineChart::kHeight + 16)), charts[i].svg());
    }
    svg += "</svg>\n";
    write_by_rename(path, as_bytes(svg), path.native() + ".new");
}

}  // namespace branchfuzz::testing
