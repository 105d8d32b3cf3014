#include "engine/cause/cause.h"

#include <ranges>

#include "engine/cause/last_compare.h"
#include "engine/cause/subject.h"
#include "engine/crash/crash_group.h"
#include "tracer/base/text.h"
#include "tracer/image/disassembly.h"

namespace branchfuzz {
namespace {

constexpr const char* kNoValue = "no address, target, divisor or failed test has led to it";

Cause::Step step_at(History& history, std::uint64_t address, const Bytes& code) {
    const Location place = history.locate(address);
    return {place, address,
            disassemble(CodeImage::of_parts("", 0, {{place.offset, code}}, {}), place.offset)};
}

/// The first ones show how the input was read, and the last ones how it was used.
std::vector<Cause::Step> few_of(History& history, std::span<const BackwardSlice::Step> steps) {
    constexpr std::size_t kFirst = 4;
    constexpr std::size_t kLast = 8;
    std::vector<Cause::Step> few;
    for (std::size_t i = steps.size(); i > 0; --i) {
        if (i <= kLast || i + kFirst > steps.size())
            few.push_back(step_at(history, steps[i - 1].moment.pc, steps[i - 1].code));
    }
    return few;
}

/// Where a branch has gone, or what a failed test has found.
std::optional<std::uint64_t> value_at_anchor(History& history, const BackwardSlice& slice,
                                             const BackwardSlice::Origin& origin,
                                             Cause::Subject subject) {
    const std::optional<Moment> anchor = slice.anchor_moment();
    if (anchor && subject == Cause::Subject::target) {
        history.go_to({anchor->ticks, anchor->segment, anchor->pc + 1});
        return history.now().pc;
    }
    if (subject == Cause::Subject::check || origin.steps.size() < 2) return std::nullopt;
    history.go_to(origin.steps[1].moment);
    const std::vector<std::uint64_t> values = operand_values(history);
    return values.empty() || subject == Cause::Subject::index ? std::nullopt
                                                              : std::optional(values[0]);
}

void add_forward_facts(History& history, HistoryCode& code, std::optional<Moment> store,
                       Cause& cause) {
    const bool has_bad_value = cause.subject <= Cause::Subject::divisor;
    const ForwardFacts facts = find_forward_facts(
        history, code, has_bad_value ? cause.input_bytes : std::vector<std::uint32_t>(), store);
    for (const std::uint64_t call : facts.calls) {
        if (cause.store) cause.store->calls.push_back(history.locate(call));
    }
    if (!facts.compare) return;
    history.go_to(facts.compare->moment);
    const auto step = [&](std::uint64_t pc) { return step_at(history, pc, code.at(pc).bytes); };
    cause.compare = {step(facts.compare->moment.pc), operand_values(history),
                     step(facts.compare->branch), facts.compare->is_taken};
}

bool may_have_cause(const CauseRequest& request, CodeGuide& guide) {
    const CrashRecord& record = request.record;
    const Crash& crash = record.outcome.crash;
    if (!record.crashed()) return false;
    if (crash.stack_overflow) return lacks_recursion(crash, record.ending);
    const bool is_of_value =
        (crash.is_fault && crash.signal != SIGILL && crash.signal != SIGTRAP) ||
        record.verdict.title == "smashed return address";
    return is_of_value || crash.signal == kMemoryErrorSignal || is_panic_of_fault(record) ||
           !request.failed_check.is_outside() || !sized_call_of(record, guide).is_outside();
}

/// `slice` has been told what to follow.
Cause follow(const CauseRequest& request, const SubjectChoice& choice, History& history,
             HistoryCode& code, BackwardSlice& slice) {
    const Crash& crash = request.record.outcome.crash;
    Cause cause{choice.subject, choice.value};
    // The untouched program's memory may lie elsewhere, and it is that one's crash that is shown.
    if (crash.is_fault && crash.code != SI_KERNEL && choice.subject == Cause::Subject::address)
        cause.value = static_cast<std::uint64_t>(crash.fault_address);
    if (crash.wild_pc && choice.subject == Cause::Subject::target)
        cause.value = static_cast<std::uint64_t>(crash.pc);
    cause.is_partial = !slice.run();
    const BackwardSlice::Origin origin = slice.origin_of(BackwardSlice::Root::subject);
    cause.input_bytes = origin.input_bytes;
    cause.written_bytes = slice.origin_of(BackwardSlice::Root::written).input_bytes;
    if (choice.control && !cause.input_bytes.empty()) cause.controls.push_back(*choice.control);
    if (!cause.written_bytes.empty()) cause.controls.push_back(Cause::Control::written_value);
    if (!request.is_whole) return cause;

    cause.steps = few_of(history, origin.steps);
    if (!cause.value) cause.value = value_at_anchor(history, slice, origin, cause.subject);
    const auto store = std::ranges::find_if(
        origin.steps, [](const BackwardSlice::Step& step) { return step.store.size() != 0; });
    std::optional<Moment> stored;
    if (store != origin.steps.end()) {
        stored = store->moment;
        cause.store = {step_at(history, store->moment.pc, store->code), store->store.value,
                       store->store.size(), store->thread};
    }
    add_forward_facts(history, code, stored, cause);
    return cause;
}

CauseSearch find_cause(const CauseRequest& request, History& history, CodeGuide& guide) {
    constexpr std::uint64_t kLowestMapping = 1 << 16;
    const Crash& expected = request.record.outcome.crash;
    const Crash& crash = history.outcome().crash;
    if (expected.signal != kExitSignal && crash.signal != expected.signal && !crash.wild_pc)
        return {{}, "under the translator, the program " + describe(history.outcome())};
    const Location call = sized_call_of(request.record, guide);
    HistoryCode code(history, guide);
    CauseSearch found{{}, kNoValue};
    if (call.is_outside() || crash.signal != SIGABRT) {
        history.go_to(history.end());
        BackwardSlice slice(history, code);
        if (const std::optional<SubjectChoice> choice = choose_subject(request, history, slice))
            found = {follow(request, *choice, history, code, slice)};
    }
    // A copy that has run off its memory has counted its own way there.
    if (call.is_outside() ||
        (found.cause && (!found.cause->input_bytes.empty() || found.cause->value < kLowestMapping)))
        return found;
    history.go_to(history.end());
    BackwardSlice slice(history, code);
    Cause by_size = follow(request, choose_size(request.record, history.address_of(call), slice),
                           history, code, slice);
    return by_size.input_bytes.empty() && found.cause ? found : CauseSearch{std::move(by_size)};
}

}  // namespace

std::unique_ptr<History> history_of(const CrashRecord& record, TargetSpec spec, ModuleSet& modules,
                                    Duration timeout) {
    // Counting every branch is slower than not to.
    constexpr int kSlowdown = 20;
    if (!record.outcome.is_memory_error()) spec.checks = abi::Checks::none;
    spec.stdout_file.clear();
    spec.stderr_file.clear();
    const bool hangs = record.outcome.kind == Outcome::Kind::timed_out;
    return std::make_unique<History>(
        std::move(spec), modules,
        History::Run{
            record.input, timeout + (hangs ? Duration{} : record.outcome.real_time() * kSlowdown),
            record.schedule, !record.crashed() || record.outcome.crash.signal == kExitSignal,
            is_panic_of_fault(record)});
}

CauseSearch search_cause(const CauseRequest& request,
                         const std::function<std::unique_ptr<History>()>& make_history,
                         CodeGuide& guide) {
    if (!may_have_cause(request, guide)) return {{}, kNoValue};
    try {
        return find_cause(request, *make_history(), guide);
    } catch (const NoHistory& error) {
        return {{}, first_sentence(error.what())};
    }
}

}  // namespace branchfuzz
