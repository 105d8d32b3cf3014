#include "engine/crash/crash_group.h"

#include <fmt/core.h>

#include <csignal>
#include <ranges>
#include <set>

#include "engine/crash/memory_verdict.h"
#include "engine/crash/own_place.h"
#include "tracer/base/hash.h"
#include "tracer/image/code_walk.h"
#include "tracer/image/elf_file.h"

namespace branchfuzz {
namespace {

using Places = std::vector<Location>;

/// Modules' ids depend on which was seen first, and a group's key must not.
Places in_lasting_order(const ModuleSet& modules, Places places) {
    std::ranges::stable_sort(places, {}, [&](Location place) {
        return place.is_outside() ? std::string_view()
                                  : std::string_view(modules.at(place.module).name);
    });
    return places;
}

Places functions_of(const ModuleSet& modules, const Places& locations) {
    std::set<Location> functions;
    for (const Location location : locations) functions.insert(function_of(modules, location));
    return in_lasting_order(modules, {functions.begin(), functions.end()});
}

/// The first is the one by which the recursion is entered. Inputs differ in which others they take.
Places functions_in_cycle(CodeGuide& guide, const Crash& crash, const Ending& ending) {
    if (lacks_recursion(crash, ending) && !crash.callers.empty())
        return functions_of(guide.modules(), crash.callers);
    // The outer half may be the way to the cycle, and the last few calls are not part of it.
    constexpr std::size_t kLeastRepeats = 3;
    std::map<Location, std::size_t> repeats;
    for (const StackFrame& frame : std::span(ending.stack).first(ending.stack.size() / 2))
        ++repeats[frame.callee];
    Places functions;
    for (const StackFrame& frame : ending.stack | std::views::reverse) {
        if (std::exchange(repeats[frame.callee], 0) >= kLeastRepeats &&
            !guide.runtime().contains(frame.callee))
            functions.push_back(frame.callee);
    }
    return functions;
}

/// Whether the program holds the text, which thus owes nothing to the input.
bool is_constant(CodeGuide& guide, Location place, std::string_view text) {
    const std::unique_ptr<ElfFile> file = ElfFile::open(guide.modules().at(place.module).path);
    return file && as_text(file->content()).find(text) != std::string_view::npos;
}

Grouping at_places(int signal, const Places& places) {
    return {{signal, places}, places};
}

/// For a finding whose place is that of one of the `levels`.
Grouping group_by_levels(CodeGuide& guide, const Crash& crash, std::vector<Level> levels,
                         FailureWords words) {
    using enum FailureWords::Kind;
    if (crash.is_fault || crash.signal == kMemoryErrorSignal) words = {};
    const OwnPlace own =
        words.kind != go_panic ? find_own_place(guide, std::move(levels), words) : OwnPlace{};
    Grouping found = at_places(crash.signal == SIGBUS ? SIGSEGV : crash.signal, own.places);
    found.check = own.check;
    found.site = found.group.label = words.site;
    if (!words.site.empty() && !words.is_site_shared && own.has_named_site) {
        // A helper that is inlined has one site, and may yet be given its message.
        if (words.kind == rust_panic && is_constant(guide, own.places.front(), words.message))
            found.group.label += " " + words.message;
        found.group.places.clear();
    }
    if (crash.signal == kExitSignal)
        found.site = found.group.label =
            fmt::format("status {}", static_cast<unsigned>(crash.code));
    if (crash.signal == kMemoryErrorSignal) {
        found.group.label = title_of(crash.memory);
        if (!crash.memory.later_crash.is_outside() &&
            !guide.runtime().contains(crash.memory.later_crash))
            found.group.places.push_back(crash.memory.later_crash);
        found.places = found.group.places;
    }
    return found;
}

/// The instruction that has failed; outside if the finding is in a call, or in no covered code.
Location failed_instruction(const Crash& crash) {
    const bool has_failed =
        crash.signal == kMemoryErrorSignal ? crash.memory.callee.empty() : crash.is_fault;
    // The pc is past an INT3.
    return has_failed && !crash.location.is_outside()
               ? crash.location.with_offset(crash.location.offset -
                                            (crash.signal == SIGTRAP ? 1 : 0))
               : Location{};
}

std::optional<Grouping> group_of_overflow(CodeGuide& guide, const Crash& crash,
                                          const Ending& ending) {
    Places cycle = functions_in_cycle(guide, crash, ending);
    if (cycle.empty() && !guide.runtime().contains(crash.location))
        cycle = {function_of(guide.modules(), crash.location)};
    if (cycle.empty()) return std::nullopt;
    return Grouping{{crash.signal, {cycle.front()}}, cycle};
}

}  // namespace

std::string CrashGroup::key(const ModuleSet& modules) const {
    std::string text = std::to_string(signal) + label;
    for (const Location place : places) {
        text += fmt::format(" {}+{:x}", modules.at(place.module).image.identity(), place.offset);
    }
    return fmt::format("{:016x}", hash_bytes(as_bytes(text)));
}

Grouping group_of(CodeGuide& guide, const Crash& crash, const ThreadState& thread_state,
                  std::string_view standard_error) {
    if (is_real_signal(crash.signal)) {
        // A function may have several returns.
        if (const std::optional<Location> wild = thread_state.wild_return)
            return {{SIGSEGV, {guide.facts_of(*wild).function}}, {*wild}};
        if (crash.wild_pc && !guide.runtime().contains(thread_state.last_exit))
            return at_places(crash.signal, {thread_state.last_exit});
        if (const auto overflow = crash.stack_overflow
                                      ? group_of_overflow(guide, crash, thread_state.ending)
                                      : std::nullopt)
            return *overflow;
        // If main or a thread's function has returned, the one call that is left says nothing. A
        // return address that is overwritten in part still leads into the C library.
        if (crash.is_fault && crash.location.is_outside() &&
            thread_state.last_branch.kind == BranchKind::ret &&
            thread_state.call_sites().size() <= 1)
            return at_places(crash.signal, {thread_state.last_branch.from});
        // That call stands in for the return, which would have been wild.
        if (const std::optional<Location> call = thread_state.canary_call;
            call && !crash.is_fault) {
            const auto frame = std::ranges::find(thread_state.calls, *call, &ActiveCall::site);
            return {{crash.signal, {*call}},
                    {*call},
                    {},
                    frame != thread_state.calls.end() ? frame->decision.from : Location{}};
        }
    }
    const FailureWords words = read_failure_words(standard_error);
    const bool is_of_exception = !thread_state.thrown_from.empty() && !crash.is_fault &&
                                 crash.signal != kMemoryErrorSignal && words.site.empty();
    return group_by_levels(guide, crash,
                           is_of_exception
                               ? levels_of(guide, thread_state.thrown_from)
                               : levels_of(guide, thread_state.calls, failed_instruction(crash),
                                           thread_state.decision),
                           words);
}

Grouping group_without_history(CodeGuide& guide, const Crash& crash,
                               std::string_view standard_error) {
    if (crash.stack_overflow && !crash.callers.empty())
        return at_places(crash.signal, functions_of(guide.modules(), crash.callers));
    InnerCalls calls;
    for (const Location site : sites_on_stack(guide.modules(), crash))
        calls.push_back({{.site = site}});
    return group_by_levels(guide, crash, levels_of(guide, calls, failed_instruction(crash)),
                           read_failure_words(standard_error));
}

std::vector<Location> sites_on_stack(const ModuleSet& modules, const Crash& crash) {
    Places sites;
    for (const Location caller : crash.callers) {
        if (caller.is_outside()) continue;
        if (const auto call = call_ending_at(modules.at(caller.module).image, caller.offset))
            sites.push_back(caller.with_offset(caller.offset - call->length));
    }
    return sites;
}

// Memory lies differently under the translator, so a wild access may get further there.
bool is_same_crash(const Crash& expected, const Crash& traced, const ThreadState& thread_state) {
    if (expected.signal == kMemoryErrorSignal && traced.signal == kMemoryErrorSignal)
        return expected.memory.kind == traced.memory.kind && expected.location == traced.location;
    if (!is_real_signal(expected.signal))
        return expected.signal == traced.signal && expected.code == traced.code;
    if (thread_state.wild_return) return true;
    if (expected.signal != traced.signal || expected.stack_overflow != traced.stack_overflow)
        return false;
    // The CPU stops before a branch to an impossible address, and the translator after it.
    return expected.stack_overflow || expected.location == traced.location ||
           (traced.wild_pc && expected.location == thread_state.last_branch.from);
}

bool lacks_recursion(const Crash& crash, const Ending& ending) {
    constexpr std::size_t kShallow = 64;
    return crash.stack_overflow && ending.stack.size() < kShallow;
}

bool has_exact_signature(CodeGuide& guide, const Crash& crash) {
    // A trap is a failure that the program has chosen, as an abort is.
    const bool is_chosen = crash.signal == SIGILL || crash.signal == SIGTRAP;
    return crash.stack_overflow || crash.signal == kMemoryErrorSignal ||
           (crash.is_fault && !is_chosen && !guide.runtime().contains(crash.location));
}

std::uint64_t quick_signature(const ModuleSet& modules, const Crash& crash) {
    if (!crash.stack_overflow || crash.callers.empty()) return crash.signature;
    // Which calls make up a cycle, and where in it the stack ran out, differs from input to input.
    std::uint64_t sum = 0;
    for (const Location function : functions_of(modules, crash.callers)) {
        sum += hash_bytes(as_bytes(modules.describe(function)));
    }
    return sum;
}

}  // namespace branchfuzz
