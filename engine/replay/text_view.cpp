#include <fmt/format.h>

#include "engine/crash/crash_group.h"
#include "engine/replay/conversation_view.h"
#include "engine/replay/labels.h"
#include "engine/replay/last_branches.h"
#include "engine/replay/stack_listing.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

using TraceOrigin = CrashRecord::TraceOrigin;

void write_row(Output& out, std::string_view label, std::string_view text) {
    if (!text.empty()) out.print("  {:<12}{}\n", label, text);
}

void write_registers(const Crash& crash, Output& out) {
    constexpr std::size_t kInRow = 4;
    const std::size_t width = fmt::formatted_size("{:x}", std::ranges::max(crash.registers));
    for (std::size_t first = 0; first < crash.registers.size(); first += kInRow) {
        std::string row;
        for (std::size_t i = first; i < first + kInRow; ++i)
            row += fmt::format("{:<3} {:<{}x} ", kRegisterNames[i], crash.registers[i], width);
        write_row(out, first == 0 ? "registers" : "", row.substr(0, row.find_last_not_of(' ') + 1));
    }
}

void write_error_tail(std::string_view text, Output& out) {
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
        write_row(out, i == 0 ? "stderr" : "", printable(lines[i]));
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

void write_block(const Replay& replay, Output& out) {
    const MemoryError& error = replay.record.outcome.crash.memory;
    if (error.block != 0) {
        write_row(out, "block",
                  fmt::format("{} at {:#x}", count_of(error.block_size, "byte", "bytes"),
                              error.block_start));
    }
    if (!error.later_crash.is_outside())
        write_row(out, "then",
                  "the checked run crashed at " + place_text(replay.guide, error.later_crash));
}

void write_block_stack(const Replay& replay, const char* event, const Ending& ending, Output& out) {
    if (ending.stack.empty()) return;
    out.print("\nThe block was {} by thread {}:\n", event, ending.thread);
    write_stack(replay.guide, ending, "", out);
}

void write_facts(const Replay& replay, Output& out) {
    const CrashRecord& record = replay.record;
    write_row(out, "instruction", printable(record.verdict.instruction));
    if (record.crashed()) {
        const Crash& crash = record.outcome.crash;
        if (is_real_signal(crash.signal) || !record.verdict.instruction.empty())
            write_registers(crash, out);
        write_block(replay, out);
    } else if (record.places.size() == 2) {
        write_row(out, "loop", "from " + place_text(replay.guide, record.places[0]));
        write_row(out, "", "to " + place_text(replay.guide, record.places[1]));
    }
    write_row(out, record.crashed() ? "crashed" : "stopped", last_message_text(record.outcome));
    write_error_tail(record.standard_error, out);
    write_row(out, "confirmed", confirmation_text(record));
    write_row(out, "reproduced", reproduction_text(record));
    write_row(out, "entry", entry_text(record));
    write_row(out, "schedule", schedule_text(record));
    write_row(out, "command", printable(fmt::format("{}", fmt::join(record.target.command, " "))));
    write_row(out, "trace", trace_text(record));
    if (!record.other_ending.empty()) {
        write_row(out, "beware",
                  fmt::format("the traced run {}, so what follows is another history",
                              printable(record.other_ending)));
    }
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

void write_stack_from_memory(const Replay& replay, Output& out) {
    Ending ending;
    for (const Location site : sites_on_stack(replay.guide.modules(), replay.record.outcome.crash))
        ending.stack.push_back({.site = site});
    out.write("\nReturn addresses in the stack's memory, some of which may be stale:\n");
    write_stack(replay.guide, ending, innermost_text(replay), out);
}

}  // namespace

void write_text(const Replay& replay, Output& out) {
    const CrashRecord& record = replay.record;
    out.print("{}\n", verdict_line(replay.guide, record));
    write_facts(replay, out);
    write_conversation(record, out);
    const bool has_ended = record.outcome.kind == Outcome::Kind::exited;
    if (record.origin == TraceOrigin::recording ||
        (record.origin != TraceOrigin::none && !has_ended)) {
        out.print("\nCall stack of thread {}, from the trace:\n", record.ending.thread);
        write_stack(replay.guide, record.ending, innermost_text(replay), out);
    }
    if (record.crashed() && (record.origin == TraceOrigin::none ||
                             lacks_recursion(record.outcome.crash, record.ending)))
        write_stack_from_memory(replay, out);
    write_block_stack(replay, "freed", record.release, out);
    write_block_stack(replay, "allocated", record.allocation, out);
    write_last_branches(replay, out);
}

}  // namespace branchfuzz
