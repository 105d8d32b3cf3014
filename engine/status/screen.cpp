#include "engine/status/screen.h"

#include <array>
#include <bit>

#include "engine/status/advice.h"
#include "engine/status/figures.h"
#include "tracer/base/numbers.h"
#include "tracer/base/text.h"
#include "tracer/model/kinds.h"

namespace branchfuzz {
namespace {

/// The values are the terminal's codes.
enum class Style : std::uint8_t {
    plain = 0,
    strong = 1,
    faint = 2,
    bad = 31,
    warning = 33,
    chart = 36
};

struct Span {
    std::string text;
    Style style = Style::plain;
};
using Line = std::vector<Span>;
using Lines = std::vector<Line>;

/// Never less than a terminal gives it: all but the characters that draw the screen may be wide.
std::size_t width_of(std::string_view character) {
    const bool draws = character.starts_with("\xe2\x94") || character.starts_with("\xe2\x96");
    return character.size() < 3 || draws ? 1 : 2;
}

std::string fitted(const Line& line, const ScreenFormat& format) {
    std::string result;
    // A character in the last column would scroll some terminals.
    std::size_t room = std::max<std::size_t>(format.columns, 1) - 1;
    for (const Span& span : line) {
        const bool styled = format.colour && span.style != Style::plain;
        if (styled) result += fmt::format("\x1b[{}m", static_cast<int>(span.style));
        const std::string text = printable(span.text);
        for (std::string_view rest = text; !rest.empty() && room > 0;) {
            const int length = std::max(std::countl_one(static_cast<unsigned char>(rest[0])), 1);
            const std::string_view next =
                length == 1 || format.unicode ? rest.substr(0, length) : "?";
            result += width_of(next) <= room ? next : " ";
            room -= std::min(width_of(next), room);
            rest.remove_prefix(length);
        }
        if (styled) result += "\x1b[m";
    }
    return result;
}

Line heading(const std::string& title, const ScreenFormat& format) {
    std::string rule;
    for (std::size_t i = 0; i < format.columns; ++i) rule += format.unicode ? "─" : "-";
    return {{title + ' ', Style::strong}, {rule, Style::faint}};
}

/// Breaks at spaces. `label` leads the first line, and the rest are indented as far.
void add_wrapped(Lines& lines, std::string label, std::string_view text, Style style,
                 const ScreenFormat& format) {
    const std::size_t room = std::max(format.columns, label.size() + 20) - label.size() - 1;
    do {
        const std::size_t end = text.size() <= room ? room : std::min(text.rfind(' ', room), room);
        lines.push_back({{label, Style::faint}, {std::string(text.substr(0, end)), style}});
        text.remove_prefix(std::min(text.find_first_not_of(' ', end), text.size()));
        label.assign(label.size(), ' ');
    } while (!text.empty());
}

Lines summary(const InstanceStatus& status, const ScreenFormat& format) {
    const Stats& stats = status.stats;
    const StatsTotals& totals = stats.totals;
    const auto because = [](const std::string& reason) {
        return reason.empty() ? "" : ", because " + reason;
    };
    const auto field = [](Line& line, std::string_view label, const std::string& value,
                          Style style = Style::plain) {
        line.push_back({fmt::format("{:<{}}", label, line.empty() ? 8 : 12), Style::faint});
        line.push_back({fmt::format("{:<17} ", value), style});
    };
    const auto unless = [](bool is_well, Style style) { return is_well ? Style::plain : style; };

    Lines lines{{{"branchfuzz ", Style::strong},
                 {fmt::format("{} {}  ", clock_time(totals.run_time), status.state()),
                  unless(stats.activity != Activity::waiting_for_space, Style::bad)},
                 {stats.banner, Style::strong},
                 {" in " + status.folder.native(), Style::faint}}};
    const std::optional<TracerKind> kind = find_tracer_kind(stats.tracer);
    const std::string software = kind && is_translated(*kind) ? " (software)" : "";
    add_wrapped(lines, "tracer  ", stats.tracer + software + because(stats.tracer_reason),
                Style::plain, format);
    add_wrapped(lines, "mode    ", stats.mode + because(stats.mode_reason),
                unless(stats.mode_reason.empty(), Style::warning), format);

    for (const FocusStats& each :
         std::span(stats.focus).first(std::min<std::size_t>(stats.focus.size(), 3)))
        add_wrapped(lines, "focus   ", printable(each.place) + ": " + nearness(each), Style::plain,
                    format);

    std::array<Line, 4> grid;
    field(grid[0], "speed", rounded(status.speed()) + " runs/s", Style::strong);
    field(grid[0], "workers", with_commas(stats.workers));
    field(grid[0], "timeout", with_commas(stats.exec_timeout_ms) + " ms");
    field(grid[1], "runs", with_commas(totals.execs_done));
    field(grid[1], "stability", fmt::format("{:.1f}%", stats.stability()),
          unless(stats.stability() >= 90, Style::warning));
    field(grid[1], "lost trace", with_commas(totals.lost_traces),
          unless(totals.lost_traces == 0, Style::warning));
    field(grid[2], "corpus", with_commas(stats.corpus_count));
    field(grid[2], "last find", time_since(totals.last_find, stats.last_update));
    field(grid[2], "imported", with_commas(stats.corpus_imported));
    field(grid[3], "crashes", with_commas(stats.saved_crashes),
          unless(stats.saved_crashes == 0, Style::bad));
    field(grid[3], "hangs", with_commas(stats.saved_hangs));
    field(grid[3], "unconfirmed", with_commas(stats.saved_unconfirmed));
    lines.insert(lines.end(), grid.begin(), grid.end());
    if (stats.saved_memory_errors != 0)
        field(lines.emplace_back(), "mem errors", with_commas(stats.saved_memory_errors),
              Style::bad);
    return lines;
}

/// The edges at each of `columns` moments, evenly spread over the campaign.
std::vector<std::uint64_t> sample(const std::vector<PlotPoint>& points, std::size_t columns) {
    std::vector<std::uint64_t> edges;
    auto point = points.begin();
    for (std::size_t column = 1; column <= columns; ++column) {
        const std::uint64_t moment = points.back().seconds * column / columns;
        while (point + 1 != points.end() && (point + 1)->seconds <= moment) ++point;
        edges.push_back(point->edges);
    }
    return edges;
}

/// It takes three rows or more, with its heading and its axis.
Lines chart(const InstanceStatus& status, std::size_t rows, const ScreenFormat& format) {
    constexpr std::size_t kLabelWidth = 8;
    constexpr std::array<std::string_view, 9> kBlocks{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    constexpr std::string_view kAsciiBlocks = " ...::::#";
    const std::vector<PlotPoint>& points = status.history.points();
    if (rows < 3 || points.empty() || format.columns < 3 * kLabelWidth) return {};
    const std::vector<std::uint64_t> edges = sample(points, format.columns - kLabelWidth - 1);
    const auto [least, most] = std::ranges::minmax(edges);
    const std::size_t height = rows - 2;

    Lines lines{
        heading(fmt::format("coverage: {} edges", with_commas(status.stats.edges_found)), format)};
    for (std::size_t row = height; row-- > 0;) {
        std::string bars;
        for (const std::uint64_t count : edges) {
            const std::size_t eighths = 1 + ((count - least) * ((8 * height) - 1) /
                                             std::max<std::uint64_t>(most - least, 1));
            const std::size_t filled = std::clamp(eighths, 8 * row, 8 * (row + 1)) - (8 * row);
            bars += format.unicode ? kBlocks[filled] : kAsciiBlocks.substr(filled, 1);
        }
        const bool is_top = row == height - 1 && most != least;
        const std::string label = is_top ? with_commas(most) : row == 0 ? with_commas(least) : "";
        lines.push_back(
            {{fmt::format("{:>{}} ", label, kLabelWidth - 1), Style::faint}, {bars, Style::chart}});
    }
    lines.push_back({{fmt::format("{:>{}}{:>{}}", 0, kLabelWidth + 1,
                                  clock_time(points.back().seconds), edges.size() - 1),
                      Style::faint}});
    return lines;
}

/// The latest `most` of them.
Lines crash_groups(const std::vector<SavedCrash>& crashes, std::size_t most,
                   const ScreenFormat& format) {
    if (crashes.empty() || most == 0) return {};
    const std::size_t count = std::min(most, crashes.size());
    const std::size_t errors = std::ranges::count_if(crashes, &SavedCrash::is_memory_error);
    std::string title = counted(crashes.size() - errors, "crash group");
    if (errors != 0) title += " and " + counted(errors, "memory error");
    if (count < crashes.size()) title += fmt::format(", the latest {}", count);
    Lines lines{heading(title, format)};
    for (const SavedCrash& crash : std::span(crashes).last(count)) {
        const std::string name = crash.path.filename();
        const std::string kind = crash.is_memory_error() ? "memory" : crash.signal;
        lines.push_back({{name.substr(0, name.find(',')) + ' ', Style::faint},
                         {fmt::format("{:<8}{:<26} ", kind, crash.verdict), Style::bad},
                         {crash.place}});
    }
    return lines;
}

}  // namespace

std::vector<std::string> draw_screen(const InstanceStatus& status,
                                     const std::vector<std::string>& messages,
                                     const ScreenFormat& format) {
    constexpr std::size_t kLeastChart = 5;
    constexpr std::size_t kMostChart = 18;
    Lines lines = summary(status, format);
    std::size_t room = format.rows - std::min(lines.size(), format.rows);
    // Each part takes its rows in order of importance, and the chart gets the rest.
    const auto take = [&](Lines part, std::size_t most) {
        part.resize(std::min({part.size(), most, room}));
        room -= part.size();
        return part;
    };

    Lines advice;
    for (const std::string_view text : advice_for(status.stats)) {
        if (advice.size() <= room / 5)
            add_wrapped(advice, "advice  ", text, Style::warning, format);
    }
    advice = take(advice, room);
    const std::size_t spare = room - std::min(room, kLeastChart);
    const Lines groups = take(crash_groups(status.crashes, spare * 2 / 3, format), room);

    Lines log;
    const std::size_t for_log = std::min((room - std::min(room, kLeastChart)) / 2, messages.size());
    if (for_log > 0) log.push_back(heading("messages", format));
    for (const std::string& message : std::span(messages).last(for_log)) log.push_back({{message}});
    log = take(log, room);

    for (const Lines& part :
         {chart(status, std::min(room, kMostChart), format), groups, log, advice})
        lines.insert(lines.end(), part.begin(), part.end());
    std::vector<std::string> drawn;
    for (const Line& line : std::span(lines).first(std::min(lines.size(), format.rows)))
        drawn.push_back(fitted(line, format));
    return drawn;
}

}  // namespace branchfuzz
