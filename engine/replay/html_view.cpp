#include "engine/replay/conditions.h"
#include "engine/replay/labels.h"
#include "engine/replay/summary.h"
#include "engine/status/page.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

void write_lines(std::string_view lines, std::string_view attributes, Output& out) {
    if (lines.empty()) return;
    out.print("<pre tabindex=\"0\"{}>", attributes);
    while (!lines.empty()) out.print("{}\n", as_markup(take_line(lines)));
    out.write("</pre>\n");
}

/// A vendor needs to know which builds the offsets are of.
std::string builds_text(const CrashRecord& record) {
    std::string text;
    for (const auto& [path, identity] : record.identities)
        text += fmt::format("  {}  {}\n", printable(identity), shown(path));
    return text;
}

}  // namespace

void write_html(const Replay& replay, Output& out) {
    // A page has room for more than a screen.
    constexpr std::uint64_t kBranchesShown = 1000;
    const CrashRecord& record = replay.record;
    Replay longer = replay;
    longer.last = replay.last.value_or(kBranchesShown);
    out.write(page_head(verdict_line(replay.guide, record)));
    out.print("<h1>{}</h1>\n", as_markup(verdict_line(replay.guide, record)));
    std::vector<SummaryPart> parts = summarise(longer);
    if (!record.identities.empty()) parts.push_back({"Builds", builds_text(record)});
    if (!record.standard_error.empty())
        parts.push_back({"The end of its standard error", record.standard_error});
    for (const SummaryPart& part : parts) {
        if (!part.title.empty()) out.print("<h2>{}</h2>\n", as_markup(part.title));
        if (!part.lead.empty()) out.print("<p class=\"advice\">{}</p>\n", as_markup(part.lead));
        write_lines(part.lines, "", out);
    }
    if (!record.target.command.empty()) {
        out.print(
            "<h2>How to reproduce it</h2>\n<p>This holds the input, of {}. Run it with Bash, in a "
            "folder where the command's paths hold. It needs no fuzzer.</p>\n",
            count_of(record.input.size(), "byte", "bytes"));
        write_lines(reproduction_script(record), " id=\"script\"", out);
    }
    out.write(kPageEnd);
}

}  // namespace branchfuzz
