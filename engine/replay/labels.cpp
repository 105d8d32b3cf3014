#include "engine/replay/labels.h"

#include "engine/store/place_name_text.h"
#include "tracer/base/text.h"

namespace branchfuzz {

std::string_view kind_name(BranchKind kind) {
    switch (kind) {
        case BranchKind::taken: return "taken";
        case BranchKind::not_taken: return "not-taken";
        case BranchKind::jump: return "jump";
        case BranchKind::call: return "call";
        case BranchKind::ret: return "return";
        case BranchKind::indirect_jump: return "indirect-jump";
        case BranchKind::indirect_call: break;
    }
    return "indirect-call";
}

std::string name_text(CodeGuide& guide, Location location) {
    return place_name_text(guide.name_of(location));
}

std::string place_text(CodeGuide& guide, Location location) {
    const std::string name = name_text(guide, location);
    return guide.modules().describe(location) + (name.empty() ? "" : " " + name);
}

std::string callee_name(CodeGuide& guide, Location site, Location callee) {
    return printable(callee.is_outside() ? guide.name_of(site).import
                                         : guide.name_of(callee).function);
}

std::string event_text(const Event& event) {
    switch (event.kind) {
        case Event::Kind::thread: return fmt::format("# thread {}", event.number);
        case Event::Kind::signal:
            if (event.number == abi::kAllocationSignal) return "# the block is allocated";
            if (event.number == abi::kReleaseSignal) return "# the block is freed";
            return fmt::format("# {}{}",
                               is_real_signal(static_cast<int>(event.number)) ? "signal " : "",
                               signal_name(static_cast<int>(event.number)));
        case Event::Kind::gap: return "# gap";
        default: return {};
    }
}

std::string verdict_line(CodeGuide& guide, const CrashRecord& record) {
    const Verdict& verdict = record.verdict;
    const bool hangs = record.outcome.kind == Outcome::Kind::timed_out;
    std::string line = printable(verdict.title);
    if (!record.places.empty()) {
        const bool is_function = record.outcome.crash.stack_overflow;
        line += hangs ? " in the loop at " : (is_function ? " in " : " at ");
        line += place_text(guide, record.places.front());
    }
    line += ": ";
    if (record.crashed() && is_real_signal(record.outcome.crash.signal))
        line += signal_text(record.outcome.crash) + (verdict.detail.empty() ? "" : " on ");
    return line + printable(verdict.detail);
}

std::string entry_text(const CrashRecord& record) {
    const std::string function = record.target.option("--function");
    if (function.empty() || record.target.option("--data").empty()) return {};
    return fmt::format("the input entered at {}, so this may not be reachable from outside",
                       printable(function));
}

std::string confirmation_text(const CrashRecord& record) {
    if (!record.outcome.is_memory_error()) return {};
    return fmt::format(
        "in {} of {} checked runs, each from a fresh start; the untouched program {}",
        record.checked.crashes, record.checked.runs, printable(record.native_ending));
}

std::string schedule_text(const CrashRecord& record) {
    if (record.schedule == kUsualSchedule) return {};
    return fmt::format("{}{}", record.schedule,
                       record.needs_schedule()
                           ? "; a race, which the untouched program's threads have not run into"
                           : "");
}

}  // namespace branchfuzz
