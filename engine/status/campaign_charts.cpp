#include "engine/status/campaign_charts.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "engine/status/figures.h"
#include "engine/status/timeline.h"
#include "tracer/base/numbers.h"

namespace branchfuzz {
namespace {

using Curve = std::vector<ChartSeries::Point>;

/// A curve is 0 before its first point, straight between two, and level after its last.
double value_at(const Curve& curve, double seconds) {
    const auto next = std::ranges::upper_bound(curve, seconds, {}, &ChartSeries::Point::seconds);
    if (next == curve.begin()) return 0;
    const ChartSeries::Point last = *(next - 1);
    if (next == curve.end()) return last.value;
    return std::lerp(last.value, next->value,
                     (seconds - last.seconds) / (next->seconds - last.seconds));
}

/// The times of the series' points, or some hundreds of them. The last is always there.
std::vector<double> times_in(const std::vector<ChartSeries>& series) {
    std::vector<double> all;
    for (const ChartSeries& each : series) {
        for (const ChartSeries::Point point : each.points) all.push_back(point.seconds);
    }
    std::ranges::sort(all);
    const std::size_t step = 1 + (all.size() / PlotHistory::kMostPoints);
    std::vector<double> times;
    for (std::size_t i = (all.size() + step - 1) % step; i < all.size(); i += step)
        times.push_back(all[i]);
    return times;
}

/// Adds the series of the whole campaign, which joins the values of the others.
template <typename Join>
LineChart with_summary(LineChart chart, Join join) {
    ChartSeries summary{.name = "the whole campaign", .is_summary = true};
    for (const double seconds : times_in(chart.series)) {
        double value = 0;
        for (const ChartSeries& each : chart.series)
            value = join(value, value_at(each.points, seconds));
        summary.points.push_back({seconds, value});
    }
    chart.series.push_back(std::move(summary));
    return chart;
}

/// The speed between each two points of a count of runs, as level steps.
Curve speeds_between(const Curve& runs) {
    Curve speeds;
    ChartSeries::Point before = runs.front();
    for (const ChartSeries::Point point : runs) {
        if (point.seconds <= before.seconds) continue;
        const double speed =
            std::max(point.value - before.value, 0.0) / (point.seconds - before.seconds);
        speeds.insert(speeds.end(), {{before.seconds, speed}, {point.seconds, speed}});
        before = point;
    }
    return speeds;
}

/// Turns a chart of runs into one of each instance's speed, and the campaign's average so far.
LineChart as_speeds(LineChart chart) {
    for (ChartSeries& each : chart.series) {
        if (each.is_summary) {
            std::erase_if(each.points, [](ChartSeries::Point point) { return point.seconds <= 0; });
            for (ChartSeries::Point& point : each.points) point.value /= point.seconds;
            if (!each.points.empty())
                each.points.insert(each.points.begin(), {0, each.points[0].value});
        } else {
            each.points = speeds_between(each.points);
        }
    }
    return chart;
}

}  // namespace

std::vector<LineChart> campaign_charts(const CampaignStatus& status) {
    const Timeline timeline(status.instances);
    const auto chart_of = [&](std::string title, std::uint64_t PlotPoint::* figure) {
        LineChart chart{.title = std::move(title), .has_legend = false};
        for (const InstanceStatus& instance : status.instances) {
            Curve curve;
            if (figure != &PlotPoint::edges || status.counts_edges_of(instance)) {
                for (const auto& [seconds, figures] : timeline.course_of(instance))
                    curve.push_back({seconds, static_cast<double>(figures.*figure)});
            }
            chart.series.push_back({instance.folder.filename(), std::move(curve)});
        }
        return chart;
    };
    const auto sum_of = [&](std::string title, std::uint64_t PlotPoint::* figure) {
        return with_summary(chart_of(std::move(title), figure), std::plus());
    };
    const CampaignStatus::Totals& totals = status.totals;
    return {with_summary(chart_of("Edges: " + with_commas(totals.edges), &PlotPoint::edges),
                         std::ranges::max),
            as_speeds(sum_of("Runs a second: " + rounded(totals.average_speed) + " on average",
                             &PlotPoint::runs)),
            sum_of("Corpus: " + with_commas(totals.corpus), &PlotPoint::corpus),
            sum_of("Crashes saved: " + with_commas(totals.crashes), &PlotPoint::crashes)};
}

}  // namespace branchfuzz
