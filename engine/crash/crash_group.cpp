#include "engine/crash/crash_group.h"

#include <fmt/core.h>

#include <set>

#include "tracer/base/hash.h"

namespace branchfuzz {
namespace {

using Places = std::vector<Location>;

constexpr std::size_t kAbortSites = 3;

Places innermost(const Places& sites, std::size_t count) {
    return {sites.rbegin(), sites.rbegin() + static_cast<long>(std::min(count, sites.size()))};
}

Places functions_of(const ModuleSet& modules, const Places& locations) {
    std::set<Location> functions;
    for (const Location location : locations) functions.insert(function_of(modules, location));
    return {functions.begin(), functions.end()};
}

Places functions_in_cycle(const ModuleSet& modules, const Crash& crash, const Places& sites) {
    // Recursion with no decision in it leaves no packets, but it does fill the stack.
    constexpr std::size_t kShallow = 64;
    if (sites.size() < kShallow && !crash.callers.empty())
        return functions_of(modules, crash.callers);
    constexpr std::size_t kFramesLookedAt = 4096;
    constexpr std::size_t kLeastRepeats = 3;
    std::map<Location, std::size_t> repeats;
    for (const Location site : innermost(sites, std::min(kFramesLookedAt, (sites.size() + 1) / 2)))
        ++repeats[function_of(modules, site)];
    Places functions;
    for (const auto& [function, count] : repeats) {
        if (count >= kLeastRepeats) functions.push_back(function);
    }
    return functions;
}

Places places_of(const ModuleSet& modules, const Crash& crash, const CallStack& stack) {
    const Places sites = stack.call_sites();
    const bool in_covered_code = !crash.location.is_outside();
    if (const std::optional<Location> wild = stack.wild_return()) return {*wild};
    if (crash.wild_pc && !stack.last_exit().is_outside()) return {stack.last_exit()};
    if (crash.stack_overflow) {
        if (Places cycle = functions_in_cycle(modules, crash, sites); !cycle.empty()) return cycle;
        if (in_covered_code) return {function_of(modules, crash.location)};
    }
    if (crash.is_fault) return in_covered_code ? Places{crash.location} : innermost(sites, 1);

    // In a static program the innermost calls are the C library's own, and alike for every abort.
    constexpr std::size_t kSitesInLibrary = 5;
    return innermost(sites, kAbortSites + (in_covered_code ? kSitesInLibrary : 0));
}

}  // namespace

std::string CrashGroup::key(const ModuleSet& modules) const {
    std::string text = std::to_string(signal);
    for (const Location place : places) {
        text += fmt::format(" {}+{:x}", modules.at(place.module).image.identity(), place.offset);
    }
    return fmt::format("{:016x}", hash_bytes(as_bytes(text)));
}

CrashGroup group_without_history(const Crash& crash) {
    if (!crash.location.is_outside()) return {crash.signal, {crash.location}};
    const std::size_t count =
        std::min<std::size_t>(crash.is_fault ? 1 : kAbortSites, crash.callers.size());
    return {crash.signal,
            {crash.callers.begin(), crash.callers.begin() + static_cast<long>(count)}};
}

bool has_exact_signature(const Crash& crash) {
    return crash.stack_overflow || (crash.is_fault && !crash.location.is_outside());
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

void CrashGrouper::on_branches(std::span<const Branch> branches) {
    CallStack& current = stack();
    for (const Branch& branch : branches) current.on_branch(branch);
}

void CrashGrouper::on_event(const Event& event) {
    switch (event.kind) {
        case Event::Kind::entered: stack().on_entered(event.location); break;
        case Event::Kind::thread: thread_ = event.number; break;
        case Event::Kind::signal: {
            // A handler that raises the signal again has not moved the crash.
            const auto signal = static_cast<int>(event.number);
            if (signal == expected_.signal && !stack().is_handling(signal)) at_signal_ = stack();
            stack().on_signal(signal);
            break;
        }
        case Event::Kind::gap: break;
    }
}

bool CrashGrouper::on_run_end(std::size_t /*index*/, const Outcome& outcome,
                              const EdgeCounts& /*counts*/) {
    const Crash& crash = outcome.crash;
    if (outcome.kind != Outcome::Kind::crashed || crash.signal != expected_.signal || !at_signal_)
        return true;
    // Memory lies differently under the translator, so a wild access may get further there.
    const bool elsewhere = has_exact_signature(expected_) && !expected_.stack_overflow &&
                           crash.location != expected_.location && !crash.wild_pc &&
                           !at_signal_->wild_return();
    if (!elsewhere) group_ = {crash.signal, places_of(modules_, crash, *at_signal_)};
    return true;
}

CallStack& CrashGrouper::stack() {
    return stacks_.try_emplace(thread_, modules_).first->second;
}

}  // namespace branchfuzz
