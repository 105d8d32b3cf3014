#include <fmt/chrono.h>

#include "engine/status/line_chart.h"
#include "engine/status/page.h"
#include "engine/status/reports.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

std::string table_of(std::string_view title, const Rows& rows) {
    std::string html = fmt::format("<h2>{}</h2>\n<div class=\"table\"><table>\n", title);
    for (const std::vector<std::string>& row : rows) {
        html += "<tr>";
        for (const std::string& cell : row)
            html +=
                fmt::format("<{0}>{1}</{0}>", &row == rows.data() ? "th" : "td", as_markup(cell));
        html += "</tr>\n";
    }
    return html + "</table></div>\n";
}

/// `value` is given a point and the one before it.
template <typename Value>
std::string plot(const CampaignStatus& status, std::string title, Value value) {
    LineChart chart{std::move(title)};
    for (const InstanceStatus& instance : status.instances) {
        ChartSeries& series = chart.series.emplace_back(ChartSeries{instance.folder.filename()});
        PlotPoint before;
        for (const PlotPoint& point : instance.history.points()) {
            series.points.push_back(
                {static_cast<double>(point.seconds), static_cast<double>(value(point, before))});
            before = point;
        }
    }
    return chart.svg();
}

std::uint64_t speed_between(const PlotPoint& point, const PlotPoint& before) {
    return (point.runs - std::min(before.runs, point.runs)) /
           std::max<std::uint64_t>(point.seconds - before.seconds, 1);
}

std::string plots(const CampaignStatus& status) {
    const auto of = [](std::uint64_t PlotPoint::* member) {
        return [member](const PlotPoint& point, const PlotPoint&) { return point.*member; };
    };
    return "<h2>Over each instance's time</h2>\n<div class=\"plots\">\n" +
           plot(status, "Edges", of(&PlotPoint::edges)) +
           plot(status, "Runs a second", speed_between) +
           plot(status, "Corpus", of(&PlotPoint::corpus)) +
           plot(status, "Crashes saved", of(&PlotPoint::crashes)) + "</div>\n";
}

}  // namespace

std::string html_status(const CampaignStatus& status) {
    std::string html = page_head(status.folder.native()) +
                       fmt::format("<h1>Campaign {}</h1>\n<p>As of {:%F %T} UTC</p>\n",
                                   as_markup(status.folder.native()),
                                   fmt::gmtime(static_cast<std::time_t>(status.now)));
    html += "<div class=\"totals\">\n";
    for (const std::vector<std::string>& row : total_rows(status))
        html += fmt::format("<dl><dt>{}</dt><dd>{}</dd></dl>\n", row[0], row[1]);
    html += "</div>\n";
    for (const std::string& line : advice_lines(status))
        html += fmt::format("<p class=\"advice\">{}</p>\n", as_markup(line));
    html += plots(status);
    Rows instances = instance_rows(status);
    // Text needs the name last, where its length does not matter.
    for (std::vector<std::string>& row : instances) std::ranges::rotate(row, row.end() - 1);
    html += table_of("Instances", instances);
    if (const Rows rows = mutator_rows(status); rows.size() > 1) html += table_of("Mutators", rows);
    if (const Rows rows = focus_rows(status); rows.size() > 1) html += table_of("Focus", rows);
    if (!status.groups.empty()) html += table_of("Crash groups", crash_rows(status));
    return html += kPageEnd;
}

}  // namespace branchfuzz
