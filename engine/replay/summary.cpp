#include "engine/replay/summary.h"

#include <fmt/format.h>

#include "engine/crash/crash_group.h"
#include "engine/replay/cause_view.h"
#include "engine/replay/conversation_view.h"
#include "engine/replay/labels.h"
#include "engine/replay/last_branches.h"
#include "engine/replay/stack_listing.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

using TraceOrigin = CrashRecord::TraceOrigin;

using Rows = std::vector<Row>;

void add_registers(const Crash& crash, Rows& rows) {
    constexpr std::size_t kInRow = 4;
    const std::size_t width = fmt::formatted_size("{:x}", std::ranges::max(crash.registers));
    for (std::size_t first = 0; first < crash.registers.size(); first += kInRow) {
        std::string row;
        for (std::size_t i = first; i < first + kInRow; ++i)
            row += fmt::format("{:<3} {:<{}x} ", kRegisterNames[i], crash.registers[i], width);
        rows.emplace_back(first == 0 ? "registers" : "",
                          row.substr(0, row.find_last_not_of(' ') + 1));
    }
}

void add_error_tail(std::string_view text, Rows& rows) {
    constexpr std::size_t kLines = 3;
    constexpr std::size_t kLongestLine = 200;
    // A sanitizer's report ends in a legend, which says nothing of this crash.
    if (const std::size_t summary = text.rfind("\nSUMMARY: "); summary != std::string_view::npos)
        text = text.substr(summary, text.find('\n', summary + 1) - summary);
    // Go's message comes before its traceback.
    if (const std::size_t stacks = text.find("\n\ngoroutine "); stacks != std::string_view::npos)
        text = text.substr(0, stacks);
    std::vector<std::string_view> lines;
    while (!text.empty() && lines.size() < kLines) {
        const std::size_t start = text.rfind('\n') + 1;
        if (start < text.size()) lines.insert(lines.begin(), text.substr(start, kLongestLine));
        text = text.substr(0, std::max<std::size_t>(start, 1) - 1);
    }
    for (std::size_t i = 0; i < lines.size(); ++i)
        rows.emplace_back(i == 0 ? "stderr" : "", printable(lines[i]));
}

std::string reproduction_text(const CrashRecord& record) {
    const Reproduction& tally = record.reproduced;
    if (tally.runs == 0 || record.outcome.kind == Outcome::Kind::timed_out) return {};
    if (record.outcome.is_memory_error()) {
        return tally.crashes == 0 ? ""
                                  : fmt::format("a crash in {} of {} of the untouched program",
                                                tally.crashes, count_of(tally.runs, "run", "runs"));
    }
    return fmt::format("{} of {} of the untouched program{}", tally.crashes,
                       count_of(tally.runs, "run", "runs"),
                       record.native ? "" : "; this crash was seen only under the tracer");
}

std::string trace_text(const CrashRecord& record) {
    if (record.origin == TraceOrigin::none) {
        if (record.edges.empty()) return "none";
        return fmt::format("none; the original run under {} left counts of {}, which cov reads",
                           printable(record.tracer),
                           count_of(record.edges.size(), "edge", "edges"));
    }
    std::string text = count_of(record.trace.branches(), "branch", "branches");
    if (record.origin != TraceOrigin::recording) {
        text += fmt::format(" of {} under {}",
                            record.origin == TraceOrigin::original ? "the original run" : "a rerun",
                            printable(record.tracer));
    }
    if (record.outcome.kind == Outcome::Kind::timed_out) return text + ", which was stopped";
    return record.outcome.trace_whole ? text : text + ", with gaps";
}

void add_block(const Replay& replay, Rows& rows) {
    const MemoryError& error = replay.record.outcome.crash.memory;
    if (error.block != 0) {
        rows.emplace_back("block",
                          fmt::format("{} at {:#x}", count_of(error.block_size, "byte", "bytes"),
                                      error.block_start));
    }
    if (!error.later_crash.is_outside())
        rows.emplace_back(
            "then", "the checked run crashed at " + place_text(replay.guide, error.later_crash));
}

Rows fact_rows(const Replay& replay) {
    Rows rows;
    const CrashRecord& record = replay.record;
    rows.emplace_back("instruction", printable(record.verdict.instruction));
    if (record.crashed()) {
        const Crash& crash = record.outcome.crash;
        if (is_real_signal(crash.signal) || !record.verdict.instruction.empty())
            add_registers(crash, rows);
        add_block(replay, rows);
    } else if (record.places.size() == 2) {
        rows.emplace_back("loop", "from " + place_text(replay.guide, record.places[0]));
        rows.emplace_back("", "to " + place_text(replay.guide, record.places[1]));
    }
    rows.emplace_back(record.crashed() ? "crashed" : "stopped", last_message_text(record.outcome));
    add_error_tail(record.standard_error, rows);
    rows.emplace_back("confirmed", confirmation_text(record));
    rows.emplace_back("reproduced", reproduction_text(record));
    rows.emplace_back("entry", entry_text(record));
    rows.emplace_back("schedule", schedule_text(record));
    rows.emplace_back("trace", trace_text(record));
    if (!record.other_ending.empty()) {
        rows.emplace_back("beware",
                          fmt::format("the traced run {}, so what follows is another history",
                                      printable(record.other_ending)));
    }
    return rows;
}

/// The last branch of the thread that ends the record.
struct LastPlace final : BranchSink {
    void on_branches(std::span<const Branch> branches) override {
        branch = branches.back();
        place = branch.to;
    }
    void on_event(const Event& event) override {
        if (event.kind == Event::Kind::entered) place = event.location;
    }

    Branch branch;
    Location place;
};

std::string innermost_text(const Replay& replay) {
    const CrashRecord& record = replay.record;
    const Crash& crash = record.outcome.crash;
    const bool is_own =
        record.crashed() && record.other_ending.empty() && crash.signal != kExitSignal;
    // A call of an impossible address faults, and is the innermost frame too.
    if (is_own && record.verdict.access == "execute" && !record.ending.stack.empty() &&
        record.ending.stack.front().site == crash.location && !crash.location.is_outside())
        return {};
    if (is_own && !crash.memory.callee.empty()) return printable(crash.memory.callee);
    if (is_own && !crash.location.is_outside()) return place_text(replay.guide, crash.location);
    if (is_own && !record.library_place.empty()) return printable(record.library_place);

    const std::uint64_t end = record.ending.position;
    LastPlace last;
    Replay{record, replay.guide, {}, record.ending.thread}.play(last, end - (end > 0 ? 1 : 0), end);
    if (!is_own) return last.place.is_outside() ? "" : place_text(replay.guide, last.place);
    const std::string pc = fmt::format("{:#x}", static_cast<std::uint64_t>(crash.pc));
    return last.branch.kind == BranchKind::ret && crash.wild_pc
               ? fmt::format("{}, which returned to {}", place_text(replay.guide, last.branch.from),
                             pc)
               : pc;
}

Ending stack_from_memory(const Replay& replay) {
    Ending ending;
    for (const Location site : sites_on_stack(replay.guide.modules(), replay.record.outcome.crash))
        ending.stack.push_back({.site = site});
    return ending;
}

SummaryPart section_of(std::string title, const Rows& rows) {
    SummaryPart section{std::move(title)};
    for (const Row& row : rows) {
        if (!row.text.empty()) section.lines += fmt::format("  {:<12}{}\n", row.label, row.text);
    }
    return section;
}

/// `write` gives an empty line, a heading with a colon, and the rest; or nothing.
void add_written(std::vector<SummaryPart>& sections, const std::function<void(Output&)>& write) {
    const std::string text = Output::text_of(write);
    if (const std::size_t end = text.find(":\n"); end != std::string::npos)
        sections.push_back({text.substr(1, end - 1), text.substr(end + 2)});
}

void add_stacks(const Replay& replay, std::vector<SummaryPart>& sections) {
    const CrashRecord& record = replay.record;
    const auto add = [&](std::string title, const Ending& ending, const std::string& innermost) {
        sections.push_back({std::move(title), Output::text_of([&](Output& out) {
                                write_stack(replay.guide, ending, innermost, out);
                            })});
    };
    const bool has_ended = record.outcome.kind == Outcome::Kind::exited;
    if (record.origin == TraceOrigin::recording ||
        (record.origin != TraceOrigin::none && !has_ended)) {
        add(fmt::format("Call stack of thread {}, from the trace", record.ending.thread),
            record.ending, innermost_text(replay));
    }
    if (record.crashed() && (record.origin == TraceOrigin::none ||
                             lacks_recursion(record.outcome.crash, record.ending))) {
        add("Return addresses in the stack's memory, some of which may be stale",
            stack_from_memory(replay), innermost_text(replay));
    }
    for (const auto& [ending, event] :
         {std::pair(&record.release, "freed"), std::pair(&record.allocation, "allocated")}) {
        if (!ending->stack.empty())
            add(fmt::format("The block was {} by thread {}", event, ending->thread), *ending, "");
    }
}

}  // namespace

std::vector<SummaryPart> summarise(const Replay& replay) {
    const CrashRecord& record = replay.record;
    std::vector<SummaryPart> sections{section_of("", fact_rows(replay))};
    if (record.crashed()) {
        sections.push_back(section_of("Cause", cause_rows(replay)));
        sections.back().lead = cause_line(replay.cause);
    }
    add_written(sections, [&](Output& out) { write_conversation(record, out); });
    add_stacks(replay, sections);
    add_written(sections, [&](Output& out) { write_last_branches(replay, out); });
    if (!record.target.command.empty())
        sections.push_back(section_of("Conditions", condition_rows(record.target)));
    return sections;
}

void write_text(const Replay& replay, Output& out) {
    out.print("{}\n", verdict_line(replay.guide, replay.record));
    for (const SummaryPart& section : summarise(replay)) {
        if (!section.title.empty())
            out.print("\n{}:{}{}\n", section.title, section.lead.empty() ? "" : " ", section.lead);
        out.write(section.lines);
    }
}

}  // namespace branchfuzz
