#include <fmt/chrono.h>
#include <fmt/format.h>

#include "engine/status/campaign_charts.h"
#include "engine/status/page.h"
#include "engine/status/reports.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

/// A part of the page, which is left out if its content is empty.
struct PagePart {
    std::string_view id;
    std::string_view title;
    std::string content;
    /// A sentence that says what it lists.
    std::string_view lead{};
};

/// The last column, which has names, is put first. Empty if there are only headings.
std::string html_table(std::string_view title, const Rows& rows) {
    if (rows.size() <= 1) return {};
    // A box that may scroll must take the focus, for the arrow keys.
    std::string html = fmt::format(
        "<div class=\"table\" tabindex=\"0\" role=\"group\" aria-label=\"{}\"><table>\n", title);
    for (const std::vector<std::string>& row : rows) {
        const std::string_view tag = &row == rows.data() ? "th" : "td";
        html += fmt::format("<tr><{0} class=\"name\">{1}</{0}>", tag, as_markup(row.back()));
        for (const std::string& cell : std::span(row).first(row.size() - 1))
            html += fmt::format("<{0}>{1}</{0}>", tag, as_markup(cell));
        html += "</tr>\n";
    }
    return html + "</table></div>\n";
}

std::string html_plots(const CampaignStatus& status) {
    const std::vector<LineChart> charts = campaign_charts(status);
    const LineChart& first = charts.front();
    std::string html = "<ul class=\"legend\">\n";
    for (std::size_t i = 0; i < first.series.size(); ++i) {
        html += fmt::format(
            "<li><svg width=\"24\" height=\"8\" aria-hidden=\"true\"><path d=\"M0 4h24\" "
            "{}/></svg> "
            "{}</li>\n",
            first.stroke_of(i), as_markup(first.series[i].name));
    }
    html += "</ul>\n<div class=\"plots\">\n";
    for (const LineChart& chart : charts) html += chart.svg();
    return html + "</div>\n";
}

/// The command is in a text field, from which the keyboard can copy it with no script.
std::string html_finding(const std::string& title, const std::vector<std::string>& facts,
                         const std::vector<std::string>& command) {
    std::string html = fmt::format("<article>\n<h3>{}</h3>\n", as_markup(title));
    if (!facts.empty())
        html += fmt::format("<p>{}</p>\n", as_markup(fmt::format("{}", fmt::join(facts, "; "))));
    return html + fmt::format(
                      "<textarea readonly spellcheck=\"false\" aria-label=\"The command that "
                      "replays {}\">{}</textarea>\n</article>\n",
                      as_markup(title), as_markup(shell_words(command)));
}

std::vector<std::string> facts_about(const SavedCrash& crash) {
    std::vector<std::string> facts;
    const auto add = [&](std::string_view before, const std::string& text) {
        if (!text.empty()) facts.push_back(std::string(before) + text);
    };
    if (crash.signal != "none") add("", crash.signal);
    add("", crash.detail);
    add("instruction ", crash.instruction);
    for (std::size_t i = 1; i < crash.places.size(); ++i) add("also at ", crash.places[i]);
    add("group ", crash.keys.back());
    return facts;
}

std::string html_groups(const CampaignStatus& status, const std::vector<SavedCrash>& groups) {
    std::string html;
    for (const SavedCrash& crash : groups) {
        std::string title = (crash.verdict.empty() ? "crash " : "") + crash.verdict_and_state();
        if (!crash.named_place().empty())
            title += (title.ends_with(' ') ? "at " : " at ") + crash.named_place();
        html += html_finding(title, facts_about(crash),
                             status.owner_of(crash).replay_command(crash.path));
    }
    return html;
}

std::string html_hangs(const CampaignStatus& status) {
    std::string html;
    for (const InstanceStatus& instance : status.instances) {
        for (const fs::path& hang : instance.hangs) {
            html += html_finding(instance.folder.filename() / "hangs" / hang.filename(), {},
                                 instance.replay_command(hang));
        }
    }
    return html;
}

std::vector<PagePart> page_parts(const CampaignStatus& status) {
    std::vector<PagePart> parts{
        {"plots", "Over time", html_plots(status),
         "Time counts while any instance runs. The dashed line ends at the total; for speed it is "
         "the average so far."},
        {"crashes", "Crash groups", html_groups(status, status.crash_groups()),
         "A group holds the crashes of one bug. Each has the command that replays its first "
         "input."},
        {"memory-errors", "Memory errors", html_groups(status, status.memory_error_groups()),
         "These inputs misuse the heap, but do not crash the program. The memory checker has found "
         "them."},
        {"hangs", "Hangs", html_hangs(status),
         "These inputs make the program run past its timeout."},
        {"instances", "Instances", html_table("Instances", instance_rows(status))},
        {"mutators", "Mutators", html_table("Mutators", mutator_rows(status))},
        {"focus", "Focus", html_table("Focus", focus_rows(status))}};
    std::erase_if(parts, [](const PagePart& part) { return part.content.empty(); });
    return parts;
}

std::string html_summary(const CampaignStatus& status) {
    std::string html = "<div class=\"totals\">\n";
    for (const std::vector<std::string>& row : total_rows(status))
        html += fmt::format("<dl><dt>{}</dt><dd>{}</dd></dl>\n", row[0], row[1]);
    html += "</div>\n";
    for (const std::string& line : advice_lines(status))
        html += fmt::format("<p class=\"advice\">{}</p>\n", as_markup(line));
    return html;
}

}  // namespace

std::string html_status(const CampaignStatus& status) {
    const std::vector<std::string> targets = target_lines(status);
    const std::vector<PagePart> parts = page_parts(status);
    std::string html =
        page_head((targets.empty() ? "" : targets.front() + " in ") + status.folder.native());
    html += fmt::format("<h1>Campaign {}</h1>\n", as_markup(status.folder.native()));
    for (const std::string& target : targets)
        html +=
            fmt::format("<p class=\"program\">Program: <code>{}</code></p>\n", as_markup(target));
    html += fmt::format("<p>As of {:%F %T} UTC</p>\n<nav aria-label=\"Parts of this page\">\n",
                        fmt::gmtime(static_cast<std::time_t>(status.now)));
    for (const PagePart& part : parts)
        html += fmt::format("<a href=\"#{}\">{}</a>\n", part.id, part.title);
    html += "</nav>\n" + html_summary(status);
    for (const PagePart& part : parts) {
        html += fmt::format("<section id=\"{}\">\n<h2>{}</h2>\n", part.id, part.title);
        if (!part.lead.empty()) html += fmt::format("<p>{}</p>\n", part.lead);
        html += part.content + "</section>\n";
    }
    return html += kPageEnd;
}

}  // namespace branchfuzz
