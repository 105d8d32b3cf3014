#include "engine/status/line_chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

constexpr double kLeft = 52;
constexpr double kRight = LineChart::kWidth - 22;
constexpr double kTop = 32;
constexpr double kBottom = LineChart::kHeight - 46;

/// They differ to the colour-blind too, on a light ground and on a dark one.
constexpr std::array<std::string_view, 5> kColours{"#2f81e0", "#d98a14", "#12a37f", "#c765a8",
                                                   "#8a94a3"};

/// From 0 to `end`, with a tick at each `step`.
struct Axis {
    explicit Axis(double most) {
        // A campaign of 10 s lasts a moment longer, and is still to have a tick every 2 s.
        const double rough = std::max(most / 5.5, 1.0);
        const double power = std::pow(10, std::floor(std::log10(rough)));
        const double times = rough / power;
        step = power * (times <= 1 ? 1 : times <= 2 ? 2 : times <= 5 ? 5 : 10);
        ticks = std::max(static_cast<int>(std::ceil(most / step)), 1);
        end = step * ticks;
    }
    /// Makes it end at `most`, and not at the tick after that.
    void cut_at(double most) {
        end = std::max(most, step);
        ticks = static_cast<int>(end / step);
    }
    [[nodiscard]] double place(double value, double from, double to) const {
        return from + ((to - from) * value / end);
    }

    double step;
    int ticks;
    double end;
};

struct TimeUnit {
    std::string_view name;
    double seconds;
};

TimeUnit unit_for(double seconds) {
    for (const TimeUnit unit : {TimeUnit{"d", 86400}, {"h", 3600}, {"min", 60}}) {
        if (seconds >= 4 * unit.seconds) return unit;
    }
    return {"s", 1};
}

std::string short_number(double value) {
    if (value >= 1e6) return fmt::format("{:g}M", value / 1e6);
    return value >= 1e3 ? fmt::format("{:g}k", value / 1e3) : fmt::format("{:g}", value);
}

std::string label(double x, double y, std::string_view text, std::string_view attributes) {
    return fmt::format("<text x=\"{:.0f}\" y=\"{:.0f}\" {}>{}</text>\n", x, y, attributes,
                       as_markup(text));
}

std::string legend(const std::vector<ChartSeries>& series) {
    constexpr double kLetterWidth = 7;
    std::string svg;
    double x = kLeft;
    for (std::size_t i = 0; i < std::min(series.size(), kColours.size()) && x < kRight; ++i) {
        svg += fmt::format("<path d=\"M{:.0f} {}h14\" stroke=\"{}\" stroke-width=\"3\"/>\n", x,
                           LineChart::kHeight - 10, kColours[i]);
        svg += label(x + 18, LineChart::kHeight - 6, series[i].name, "text-anchor=\"start\"");
        x += 32 + (kLetterWidth * static_cast<double>(series[i].name.size()));
    }
    return svg;
}

}  // namespace

std::string LineChart::stroke_of(std::size_t position) const {
    if (series[position].is_summary)
        return R"(stroke="currentColor" stroke-dasharray="5 4" stroke-width="2")";
    return fmt::format(R"(stroke="{}" stroke-width="2")",
                       kColours[std::min(position, kColours.size() - 1)]);
}

std::string LineChart::svg() const {
    ChartSeries::Point most;
    for (const ChartSeries& each : series) {
        for (const auto [seconds, value] : each.points)
            most = {std::max(most.seconds, seconds), std::max(most.value, value)};
    }
    const TimeUnit unit = unit_for(most.seconds);
    Axis across(most.seconds / unit.seconds);
    across.cut_at(most.seconds / unit.seconds);
    const Axis up(most.value);

    std::string svg = fmt::format(
        "<svg viewBox=\"0 0 {0} {1}\" width=\"{0}\" height=\"{1}\" role=\"img\" aria-label=\"{2}\" "
        "style=\"fill: currentColor; font: 12px sans-serif\">\n",
        kWidth, kHeight, as_markup(title));
    svg += label(4, 16, title, R"(font-size="14" font-weight="600")");
    for (int tick = 0; tick <= up.ticks; ++tick) {
        const double y = up.place(tick * up.step, kBottom, kTop);
        svg += fmt::format("<path d=\"M{} {:.0f}H{}\" stroke=\"currentColor\" opacity=\".15\"/>\n",
                           kLeft, y, kRight);
        svg += label(kLeft - 8, y + 4, short_number(tick * up.step), "text-anchor=\"end\"");
    }
    for (int tick = 0; tick <= across.ticks; ++tick) {
        svg +=
            label(across.place(tick * across.step, kLeft, kRight), kBottom + 17,
                  fmt::format("{:g} {}", tick * across.step, unit.name), "text-anchor=\"middle\"");
    }
    for (std::size_t i = 0; i < series.size(); ++i) {
        if (series[i].points.empty()) continue;
        std::string points;
        for (const auto [seconds, value] : series[i].points) {
            points +=
                fmt::format("{:.1f},{:.1f} ", across.place(seconds / unit.seconds, kLeft, kRight),
                            up.place(value, kBottom, kTop));
        }
        svg +=
            fmt::format("<polyline points=\"{}\" fill=\"none\" {}><title>{}</title></polyline>\n",
                        points, stroke_of(i), as_markup(series[i].name));
    }
    return svg + (has_legend ? legend(series) : "") + "</svg>\n";
}

}  // namespace branchfuzz
