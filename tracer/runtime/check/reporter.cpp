#include "tracer/runtime/check/reporter.h"

#include "tracer/serve/crash_report.h"
#include "tracer/serve/module_marks.h"

namespace branchfuzz::runtime::check {
namespace {

bool is_starting(const abi::Channel& channel) {
    return channel.control.phase == abi::Phase::starting;
}

void mark_trace(Kernel& kernel, Thread& thread, int signal) {
    kernel.cpu().trace_interrupt(thread);
    kernel.cpu().trace_signal(thread, signal);
}

}  // namespace

std::atomic<std::uint8_t>& Reporter::rank_so_far() const {
    abi::Control& control = channel_.control;
    return is_starting(channel_) ? control.start_up_error_rank : control.run.memory_error_rank;
}

std::uint8_t Reporter::rank_of(const abi::MemoryError& error, Thread& thread,
                               bool is_in_callee) const {
    const bool is_by_input = !is_starting(channel_) && channel_.control.run.input_touched &&
                             !(channel_.marks.has_known_errors && is_known(thread, is_in_callee));
    return (is_by_input ? abi::kRankBeforeInput : 0) + (error.is_grave() ? 2 : 1);
}

bool Reporter::is_known(Thread& thread, bool is_in_callee) const {
    constexpr std::uint32_t kLongestCall = 7;
    const auto is_marked = [&](abi::Place place) {
        return std::ranges::count(serve::marks_at(channel_, place),
                                  abi::CodeMark::Kind::known_error, &abi::CodeMark::kind) != 0;
    };
    if (const abi::Place place = place_of(thread.pc); place.module != 0 && !is_in_callee)
        return is_marked(place);
    // The first may be stale.
    std::array<abi::Place, 2> callers{};
    find_callers(thread, callers);
    for (const abi::Place caller : callers) {
        for (std::uint32_t length = 2; length <= kLongestCall; ++length) {
            if (is_marked({caller.module, caller.offset - length})) return true;
        }
    }
    return false;
}

void Reporter::find_callers(Thread& thread, std::span<abi::Place> callers) const {
    std::array<Address, 512> stack{};
    read_guest(thread[Reg::rsp], stack);
    std::size_t found = 0;
    for (std::size_t i = 0; i < stack.size() && found < callers.size(); ++i) {
        if (const abi::Place place = place_of(stack[i]); place.module != 0)
            callers[found++] = place;
    }
}

bool Reporter::is_news(const abi::MemoryError& error, Thread& thread, bool is_in_callee) const {
    return rank_of(error, thread, is_in_callee) >
           std::max<std::uint8_t>(rank_so_far(), channel_.control.start_up_error_rank);
}

void Reporter::report(Kernel& kernel, Thread& thread, const abi::MemoryError& error,
                      std::string_view callee) {
    abi::Control& control = channel_.control;
    abi::MemoryErrorReport& report =
        is_starting(channel_) ? control.start_up_error : control.memory_error;
    if (!is_news(error, thread, !callee.empty())) {
        // A later error may be what makes the untouched program crash.
        if (error.is_grave() && rank_so_far() != 0)
            report.crash.signature = serve::mix(signature_, place_of(thread.pc));
        return;
    }
    report.error = error;
    report.callee.assign(callee);
    describe(report.crash, thread, !callee.empty());
    signature_ = report.crash.signature += static_cast<std::uint64_t>(error.kind);
    rank_so_far() = rank_of(error, thread, !callee.empty());
    mark_trace(kernel, thread, abi::kMemoryErrorSignal);
}

void Reporter::note_block(Kernel& kernel, Thread& thread, std::uint32_t number, int signal) const {
    if (number == channel_.settings.watched_block) mark_trace(kernel, thread, signal);
}

abi::Place Reporter::place_of(Address address) const {
    const Region* const region = regions_.find_open(address);
    return region != nullptr ? region->place_of(address) : abi::Place{};
}

/// Unlike `serve::describe` it makes no system call, since every run of a campaign may have an
/// error.
void Reporter::describe(abi::CrashReport& crash, Thread& thread, bool is_in_callee) const {
    crash = {.signal = abi::kMemoryErrorSignal,
             .pc = thread.pc,
             .registers = thread.registers,
             .place = place_of(thread.pc)};
    read_guest(thread.pc, crash.instruction);

    find_callers(thread, crash.callers);

    constexpr std::size_t kTellingCallers = 3;
    const bool is_whole_place = crash.place.module != 0 && !is_in_callee;
    crash.signature = serve::mix(crash.signal, crash.place);
    for (const abi::Place caller :
         std::span(crash.callers).first(is_whole_place ? 0 : kTellingCallers))
        crash.signature = serve::mix(crash.signature, caller);

    std::size_t loaded = 0;
    for (const Region* region : regions_.open()) {
        const abi::Place start = region->key.code.start;
        if (start.module == 0 || loaded == crash.loaded.size()) continue;
        const Address base = region->key.range.start - start.offset;
        crash.loaded[loaded++] = {base, static_cast<std::uint32_t>(region->key.range.end - base),
                                  start.module};
    }
}

}  // namespace branchfuzz::runtime::check
