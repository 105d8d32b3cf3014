#include "engine/crash/crash_group.h"

#include <fmt/core.h>

#include <csignal>
#include <set>

#include "engine/crash/memory_verdict.h"
#include "engine/crash/panic_site.h"
#include "tracer/base/hash.h"
#include "tracer/image/code_walk.h"

namespace branchfuzz {
namespace {

using Places = std::vector<Location>;

constexpr std::size_t kAbortSites = 3;

Places first(Places places, std::size_t count) {
    places.resize(std::min(count, places.size()));
    return places;
}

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

Places functions_in_cycle(const ModuleSet& modules, const Crash& crash, const Ending& ending) {
    if (lacks_recursion(crash, ending) && !crash.callers.empty())
        return functions_of(modules, crash.callers);
    // The outer half may be the way to the cycle, and the last few calls are not part of it.
    constexpr std::size_t kLeastRepeats = 3;
    std::map<Location, std::size_t> repeats;
    for (const StackFrame& frame : std::span(ending.stack).first(ending.stack.size() / 2)) {
        if (!frame.callee.is_outside()) ++repeats[frame.callee];
    }
    Places functions;
    for (const auto& [function, count] : repeats) {
        if (count >= kLeastRepeats) functions.push_back(function);
    }
    return in_lasting_order(modules, std::move(functions));
}

/// As glibc's allocator words them. A program's own `parse(): bad header` is none.
bool ends_with_heap_error(std::string_view text) {
    if (text.ends_with('\n')) text.remove_suffix(1);
    const std::string_view line = text.substr(text.rfind('\n') + 1);
    constexpr std::array<std::string_view, 9> kWords{
        "free(): ",         "alloc(): ",      "_chunk(): ",
        "_consolidate(): ", "memalign(): ",   "_shutdown(): ",
        "double free or",   "corrupted size", "corrupted double-linked"};
    return std::ranges::any_of(
        kWords, [&](std::string_view words) { return line.find(words) != std::string_view::npos; });
}

/// Where the C library is covered, as in a static program, the innermost calls of an abort are its
/// own, and alike for every bug. Its last words tell how many there are.
std::size_t calls_in_library(std::string_view standard_error) {
    constexpr std::size_t kLastWords = 512;
    constexpr std::size_t kInAbort = 2;
    constexpr std::size_t kInAllocator = 4;
    constexpr std::array<std::pair<std::string_view, std::size_t>, 3> kBeforeAbort{
        {{"terminate called", 4}, {"Assertion `", 2}, {"***: terminated", 3}}};
    standard_error.remove_prefix(std::max(standard_error.size(), kLastWords) - kLastWords);
    for (const auto& [words, calls] : kBeforeAbort) {
        if (standard_error.find(words) != std::string_view::npos) return kInAbort + calls;
    }
    return kInAbort + (ends_with_heap_error(standard_error) ? kInAllocator : 0);
}

Places abort_sites(const ThreadState& thread_state, std::size_t calls_skipped) {
    Places sites;
    for (const StackFrame& frame : thread_state.ending.stack) {
        if (calls_skipped > 0) {
            calls_skipped -= frame.kind == StackFrame::Kind::call ? 1 : 0;
        } else if (!frame.site.is_outside() && sites.size() < kAbortSites) {
            sites.push_back(frame.site);
        }
    }
    return sites.empty() ? first(thread_state.call_sites(), kAbortSites) : sites;
}

Places places_of(const ModuleSet& modules, const Crash& crash, const ThreadState& thread_state,
                 std::string_view standard_error) {
    const Places sites = thread_state.call_sites();
    const bool in_covered_code = !crash.location.is_outside();
    if (crash.wild_pc && !thread_state.last_exit.is_outside()) return {thread_state.last_exit};
    if (crash.stack_overflow) {
        if (Places cycle = functions_in_cycle(modules, crash, thread_state.ending); !cycle.empty())
            return cycle;
        if (in_covered_code) return {function_of(modules, crash.location)};
    }
    if (crash.is_fault && in_covered_code) return {crash.location};
    // If main or a thread's function has returned, the one call that is left says nothing. A return
    // address that is overwritten in part still leads into the C library.
    const bool has_returned = thread_state.last_branch.kind == BranchKind::ret && sites.size() <= 1;
    if (crash.is_fault)
        return has_returned ? Places{thread_state.last_branch.from} : first(sites, 1);
    // That call stands in for the return, which would have been wild.
    if (thread_state.canary_call) return {*thread_state.canary_call};
    const bool in_abort = in_covered_code && crash.signal == SIGABRT && crash.exception == 0;
    return abort_sites(thread_state, in_abort ? calls_in_library(standard_error) : 0);
}

/// `sites` are those of the active calls, the innermost first.
CrashGroup group_of_memory_error(const Crash& crash, const Places& sites) {
    const MemoryError& error = crash.memory;
    CrashGroup group{crash.signal, {crash.location}};
    // Programs free through helpers of their own, which say nothing of the bug.
    if (!error.callee.empty() || crash.location.is_outside())
        group.places = first(sites, error.callee == "free" ? kAbortSites : 1);
    if (!error.later_crash.is_outside()) group.places.push_back(error.later_crash);
    return group;
}

}  // namespace

std::string CrashGroup::key(const ModuleSet& modules) const {
    std::string text = std::to_string(signal) + label;
    for (const Location place : places) {
        text += fmt::format(" {}+{:x}", modules.at(place.module).image.identity(), place.offset);
    }
    return fmt::format("{:016x}", hash_bytes(as_bytes(text)));
}

CrashGroup group_of(const ModuleSet& modules, const Crash& crash, const ThreadState& thread_state,
                    std::string_view standard_error) {
    if (crash.signal == kMemoryErrorSignal)
        return group_of_memory_error(crash, thread_state.call_sites());
    if (!is_real_signal(crash.signal)) return {crash.signal, abort_sites(thread_state, 0)};
    if (thread_state.wild_return) return {SIGSEGV, {*thread_state.wild_return}};
    return {crash.signal, places_of(modules, crash, thread_state, standard_error)};
}

CrashGroup group_without_history(const ModuleSet& modules, const Crash& crash) {
    if (crash.signal == kMemoryErrorSignal)
        return group_of_memory_error(crash, sites_on_stack(modules, crash));
    if (crash.stack_overflow && !crash.callers.empty())
        return {crash.signal, functions_of(modules, crash.callers)};
    if (crash.is_fault && !crash.location.is_outside()) return {crash.signal, {crash.location}};
    // As in a static program, where the first of them are the C library's own.
    const std::size_t sites = kAbortSites * (crash.location.is_outside() ? 1 : 2);
    return {crash.signal, first(sites_on_stack(modules, crash), crash.is_fault ? 1 : sites)};
}

void label_group(CrashGroup& group, const Crash& crash, std::string_view standard_error) {
    if (crash.signal == kExitSignal)
        group.label = fmt::format("status {}", static_cast<std::uint32_t>(crash.code));
    if (crash.signal == kMemoryErrorSignal) group.label = title_of(crash.memory);
    if (crash.signal != kPanicSignal) return;
    // The innermost calls are those that print the message, and are alike for every bug.
    group.label = panic_site(standard_error);
    if (!group.label.empty()) group.places.clear();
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

bool has_exact_signature(const Crash& crash) {
    return crash.stack_overflow || crash.signal == kMemoryErrorSignal ||
           (crash.is_fault && !crash.location.is_outside());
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
