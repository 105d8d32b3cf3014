#include "engine/debug/run_control.h"

#include <ranges>

#include "tracer/image/decoded.h"

namespace branchfuzz {
namespace {

using Reason = RunControl::Stop::Reason;

Moment just_after(Moment moment) {
    return {moment.ticks, moment.segment, moment.pc + 1};
}

bool may_stop(const RunControl::Motion& motion, std::int32_t thread) {
    return motion.only == 0 || motion.only == thread;
}

}  // namespace

RunControl::Stop RunControl::move(const Motion& motion) {
    Stop stop = motion.is_backward ? backward(motion) : forward(motion);
    // One that has ended cannot be shown.
    if (std::ranges::count(history_.threads(), stop.thread, &ThreadView::id) == 0)
        stop.thread = history_.running_thread().id;
    last_thread_ = stop.thread;
    return stop;
}

RunControl::Stop RunControl::arrive(Hit hit) {
    history_.go_to(hit.moment);
    return hit.stop;
}

const RunControl::Watch* RunControl::watch_on(const FlowRecord& record) const {
    for (const Watch& watch : watches) {
        const bool is_wanted = (watch.kind != Watch::Kind::read && record.writes()) ||
                               (watch.kind != Watch::Kind::write && record.reads());
        if (is_wanted && record.value < watch.address + watch.size &&
            watch.address < record.value + record.size())
            return &watch;
    }
    return nullptr;
}

const RunControl::Watch* RunControl::watch_in(const CodeStretch& stretch) const {
    for (const FlowRecord& record : stretch.records) {
        if (const Watch* const watch = watch_on(record)) return watch;
    }
    return nullptr;
}

/// A watchpoint stops after its instruction, and a breakpoint before. None is before `from`.
std::optional<RunControl::Hit> RunControl::first_hit(const CodeStretch& stretch,
                                                     Moment from) const {
    std::optional<Hit> hit;
    const auto breakpoint = breakpoints.lower_bound(std::max(stretch.start, from).pc);
    if (breakpoint != breakpoints.end() && !stretch.is_kernels() && stretch.contains(*breakpoint))
        hit = {stretch.at(*breakpoint), {Reason::breakpoint, stretch.thread}};
    if (watches.empty()) return hit;
    for (const FlowRecord& record : stretch.records) {
        const Watch* const watch = watch_on(record);
        if (watch == nullptr) continue;
        if (stretch.is_kernels()) return Hit{stretch.start, {Reason::watch, 0, *watch}};
        const Moment after = just_after(stretch.at(stretch.pc_of(record)));
        return hit && hit->moment < after ? hit
                                          : Hit{after, {Reason::watch, stretch.thread, *watch}};
    }
    return hit;
}

/// Goes on until `thread` is the one that runs, and then gives nothing; for 0, it never is.
std::optional<RunControl::Stop> RunControl::run_to_thread(const Motion& motion,
                                                          std::int32_t thread) {
    const std::int32_t running = history_.running_thread().id;
    if (running == thread) return std::nullopt;
    const Moment from = running == last_thread_ ? just_after(history_.now()) : history_.now();
    std::optional<Hit> hit;
    history_.scan_forward([&](const Chunk& chunk) {
        for (const CodeStretch& stretch : chunk) {
            if (stretch.is_kernels() || may_stop(motion, stretch.thread))
                hit = first_hit(stretch, from);
            if (!stretch.is_kernels() && stretch.thread == thread)
                hit = {stretch.start, {Reason::step, thread}};
            if (hit) return false;
        }
        if (wants_stop_()) hit = {history_.now(), {Reason::interrupt}};
        return !hit;
    });
    if (!hit) return arrive({history_.end(), {Reason::end}});
    const Stop stop = arrive(*hit);
    return stop.reason == Reason::step ? std::nullopt : std::optional(stop);
}

RunControl::Stop RunControl::forward(const Motion& motion) {
    if (history_.now() >= history_.end()) return {Reason::end};
    if (motion.stepped != 0) return step_forward(motion);
    return run_to_thread(motion, 0).value_or(Stop{});
}

// A system call is over only when its thread runs again.
RunControl::Stop RunControl::step_forward(const Motion& motion) {
    if (const std::optional<Stop> stop = run_to_thread(motion, motion.stepped)) return *stop;
    last_thread_ = motion.stepped;
    for (const CodeStretch& stretch : history_.step()) {
        if (const Watch* const watch = watch_in(stretch))
            return {Reason::watch, motion.stepped, *watch};
    }
    return run_to_thread(motion, motion.stepped).value_or(Stop{Reason::step, motion.stepped});
}

Moment RunControl::last_moment_of(const CodeStretch& stretch) {
    if (const FlowRecord* const tick = stretch.tick()) return stretch.at(stretch.pc_of(*tick));
    for (std::uint64_t pc = stretch.start.pc;;) {
        const unsigned length = Decoded(history_.read(pc, ZYDIS_MAX_INSTRUCTION_LENGTH)).length;
        if (length == 0 || pc + length >= stretch.end) return stretch.at(pc);
        pc += length;
    }
}

/// Each stops before its instruction. `stretch` is not the kernel's.
std::optional<RunControl::Hit> RunControl::last_hit(const CodeStretch& stretch,
                                                    const Motion& motion) {
    std::optional<Hit> hit;
    if (const auto after = breakpoints.lower_bound(stretch.end);
        after != breakpoints.begin() && stretch.contains(*std::prev(after)))
        hit = {stretch.at(*std::prev(after)), {Reason::breakpoint, stretch.thread}};
    if (stretch.thread == motion.stepped)
        hit = {last_moment_of(stretch), {Reason::step, stretch.thread}};
    if (watches.empty()) return hit;
    for (const FlowRecord& record : stretch.records | std::views::reverse) {
        const Watch* const watch = watch_on(record);
        if (watch == nullptr) continue;
        const Moment before = stretch.at(stretch.pc_of(record));
        return hit && hit->moment > before ? hit
                                           : Hit{before, {Reason::watch, stretch.thread, *watch}};
    }
    return hit;
}

RunControl::Stop RunControl::backward(const Motion& motion) {
    std::optional<Hit> hit;
    // What the kernel has written is undone at the instruction before, for the thread that ran
    // next.
    std::optional<Stop> by_kernel;
    std::int32_t later_thread = history_.running_thread().id;
    history_.scan_backward(history_.now(), [&](const Chunk& chunk) {
        for (const CodeStretch& stretch : chunk | std::views::reverse) {
            if (stretch.is_kernels()) {
                if (const Watch* const watch = watch_in(stretch))
                    by_kernel = {Reason::watch, later_thread, *watch};
                continue;
            }
            later_thread = stretch.thread;
            if (may_stop(motion, stretch.thread)) hit = last_hit(stretch, motion);
            if (by_kernel) hit = {last_moment_of(stretch), *by_kernel};
            if (hit) return false;
        }
        if (!chunk.empty() && !by_kernel && wants_stop_())
            hit = {chunk.front().start, {Reason::interrupt}};
        return !hit;
    });
    return arrive(hit.value_or(Hit{history_.start(), {Reason::start}}));
}

}  // namespace branchfuzz
