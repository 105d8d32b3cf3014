#include "tracer/runtime/check/checker.h"

#include "tracer/runtime/check/allocator_calls.h"
#include "tracer/runtime/check/propagation.h"
#include "tracer/runtime/check/routine_probe.h"
#include "tracer/runtime/check/routines.h"
#include "tracer/runtime/check/system_calls.h"
#include "tracer/serve/module_marks.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime::check {
namespace {

using MarkKind = abi::CodeMark::Kind;

/// The memory that one operand of an instruction is about to access.
struct Access {
    Access(const Operation& operation, const Operation::Operand& operand, Thread& thread)
        : start(Operation::address_of(operand, thread)), size(operand.size) {
        constexpr std::uint64_t kDirectionFlag = 0x400;
        if (operation.family != Operation::Family::string) return;
        const std::uint64_t turns = thread[Reg::rcx];
        if (operation.repeats) size *= std::min(turns, kWindowSize);
        if (operation.may_repeat && turns == 0) size = 0;
        if ((thread.flags & kDirectionFlag) != 0) start -= size - operand.size;
    }

    Address start;
    std::uint64_t size;
};

/// Correct code loads an aligned word or vector of which only the start is in the block.
bool is_partial_load(const Operation& operation, const Access& access) {
    return operation.family != Operation::Family::string && access.size >= 4 &&
           access.start % access.size == 0 && *shade_of(access.start) != Shade::forbidden;
}

bool accesses_heap(const Operation& operation, Thread& thread) {
    return std::ranges::any_of(operation.operands(), [&](const Operation::Operand& operand) {
        return operand.is_memory() && is_in_heap_window(Operation::address_of(operand, thread));
    });
}

std::optional<abi::MemoryError> judge_step(const Operation& operation, Thread& thread,
                                           bool checks_loads) {
    for (const Operation::Operand& operand : operation.operands()) {
        if (operand.kind != Operation::Operand::Kind::memory || (!operand.writes && !checks_loads))
            continue;
        const Access access(operation, operand, thread);
        if (!is_in_heap_window(access.start) ||
            (!operand.writes && is_partial_load(operation, access)))
            continue;
        const Address base = operand.memory.base != Reg::none ? thread[operand.memory.base] : 0;
        if (const auto error = judge_access(access.start, access.size, operand.writes, base))
            return error;
    }
    return std::nullopt;
}

void carry_out_string(const Inspector& inspector, const Operation& operation) {
    const Operation::Operand& first = operation.all[0];
    const Operation::Operand& second = operation.all[1];
    if (!first.is_memory() || !first.writes) return;
    const Access to(operation, first, inspector.thread);
    second.is_memory()
        ? inspector.copy(to.start, Access(operation, second, inspector.thread).start, to.size)
        : inspector.write(to.start, to.size);
}

std::uint8_t& follows_from(Address site) {
    auto& counts = Heap::budgets().follows;
    return counts[(site * 0x9e3779b97f4a7c15 >> 32) % counts.size()];
}

/// For how many steps the values of a load are followed, when it has been `follows` times before.
/// The first must reach from a printf's arguments to its digits, or from main's return to the exit.
std::uint32_t steps_for(std::uint8_t follows) {
    constexpr std::uint64_t kAmpleSteps = 50'000;
    constexpr std::uint8_t kMostFollows = 128;
    if (follows >= kMostFollows) return 0;
    if (Heap::budgets().steps > kAmpleSteps) return follows < 8 ? 64 : 16;
    return follows == 0 ? 8192 : follows < 8 ? 1024 : 32;
}

}  // namespace

Checker::Checker(abi::Channel& channel, RegionMap& regions, AddressSpace& space)
    : channel_(channel),
      regions_(regions),
      heap_(channel.settings.checks == abi::Checks::all),
      reporter_(channel, regions) {
    space.add_own_size(kShadowSize);
}

void Checker::begin_program(Address entry) {
    stop_following();
    if (!Heap::map()) {
        serve::refuse(channel_, {"the memory checker cannot map its shadow, between 2 and 6 GiB.\n"
                                 "Raise `ulimit -v`, or use --guard-heap."});
    }
    if (const Region* region = regions_.find(entry)) {
        const abi::Place place = region->file_place_of(entry);
        const std::int64_t start = abi::now();
        identify_routines(serve::marks_of(channel_, place.module), entry - place.offset);
        channel_.control.run.excused += abi::now() - start;
    }
}

void Checker::prepare_to_fork(Kernel& kernel, Thread& thread) {
    if (follows(thread) && thread.wait.is_in_call) note_call(kernel.call_of(thread));
    Heap::make_room(kernel, thread);
}

void Checker::resume(Thread& thread) {
    if (followed_ != nullptr && (!follows(thread) || std::exchange(after_call_, 0) != thread.pc))
        stop_following();
}

void Checker::stop_following() {
    followed_ = nullptr;
    steps_left_ = 0;
    after_call_ = 0;
    taints_.clear();
}

Inspector Checker::inspector_for(Kernel& kernel, Thread& thread, std::string_view callee) {
    return {kernel, thread, heap_, reporter_, taints_, follows(thread), callee};
}

/// Takes from the budget of the instruction at `site`.
bool Checker::may_follow(Thread& thread, Address site) {
    const std::uint32_t steps = steps_for(follows_from(site));
    if (steps == 0 || is_in_heap_window(thread[Reg::rsp])) return false;
    ++follows_from(site);
    if (!follows(thread)) stop_following();
    followed_ = &thread;
    steps_left_ = std::max(steps_left_, steps);
    return true;
}

/// Whether the instruction loads a value that is to be followed. One that is not counts as
/// initialised from now on, and so do the bytes after it, which a loop would load next.
bool Checker::needs_following(Thread& thread, const Region& region, const Step& step) {
    constexpr std::uint64_t kGivenUp = 256;
    for (const Operation::Operand& operand : step.operation.operands()) {
        if (operand.kind != Operation::Operand::Kind::memory || !operand.reads) continue;
        const Access access(step.operation, operand, thread);
        const Range range = Heap::part_of(access.start, access.size);
        const bool is_string = step.operation.family == Operation::Family::string;
        if (is_string && is_in_heap_window(thread[Reg::rdi])) return false;
        if (expose(range) == range.end && first_forbidden(range) == range.end) continue;
        if (region.is(Constancy::pristine) && may_follow(thread, step.pc)) return true;
        const Range rest{range.start, first_forbidden(Heap::part_of(range.start, kGivenUp))};
        if (!follows(thread) && expose(rest) != rest.end) settle(rest);
    }
    return false;
}

bool Checker::lets_pass(Kernel& kernel, Thread& thread, const Region& region, const Step& step) {
    const Operation& operation = step.operation;
    const Inspector inspector = inspector_for(kernel, thread);
    const bool checks_loads =
        serve::mark_around(channel_, region.file_place_of(step.pc)) == nullptr;
    if (const auto error = judge_step(operation, thread, checks_loads)) {
        if (reporter_.is_news(*error, thread)) return false;
        inspector.report(*error);
        if (channel_.control.run.input_touched) ++channel_.control.run.bad_accesses;
    } else if (heap_.tracks_values() && checks_loads && needs_following(thread, region, step)) {
        charged_ = step.pc;
        return false;
    }
    if (!heap_.tracks_values()) return true;
    if (operation.family == Operation::Family::string) {
        carry_out_string(inspector, operation);
    } else {
        clear_results(operation, thread, taints_, true);
    }
    return true;
}

Checker::Way Checker::take_call(Kernel& kernel, Thread& thread, const abi::CodeMark& mark) {
    if (mark.kind == MarkKind::allocator) {
        const std::size_t which = mark.which % abi::kAllocatorNames.size();
        const bool has_result =
            stand_in_for(static_cast<abi::Allocator>(which),
                         inspector_for(kernel, thread, abi::kAllocatorNames[which]));
        return has_result ? Way::returns : Way::runs_on;
    }
    const Routine& routine = kRoutines[mark.which % kRoutines.size()];
    if (!follows(thread) && is_plain_call(routine, thread)) return Way::runs_on;
    if (routine.shape == Routine::Shape::copy && heap_.tracks_values() && !follows(thread) &&
        !is_in_heap_window(thread[Reg::rdi])) {
        const Range source = Heap::part_of(thread[Reg::rsi], thread[Reg::rdx]);
        if (Address caller = 0; first_uninitialised(source) != source.end &&
                                read_guest(thread[Reg::rsp], caller) && may_follow(thread, caller))
            return Way::needs_step;
    }
    check_routine(routine, inspector_for(kernel, thread, routine.name));
    return Way::runs_on;
}

bool Checker::before_step(Kernel& kernel, Thread& thread, const Region& region, const Step& step) {
    const abi::Place place = region.file_place_of(step.pc);
    for (const abi::CodeMark& mark : serve::marks_at(channel_, place)) {
        if (mark.kind != MarkKind::allocator && mark.kind != MarkKind::routine) continue;
        Way way = take_call(kernel, thread, mark);
        if (way == Way::needs_step) way = take_call(kernel, thread, mark);
        if (way != Way::returns) continue;
        kernel.cpu().trace_interrupt(thread);
        thread.pc += Address{mark.detail} - mark.offset;
        taints_.of(Reg::rax) = {};
        return false;
    }

    const Operation& operation = step.operation;
    const abi::CodeMark* const around = serve::mark_around(channel_, place);
    const bool is_in_routine = around != nullptr && around->kind == MarkKind::routine;
    const auto error =
        is_in_routine ? std::nullopt : judge_step(operation, thread, around == nullptr);
    if (error) inspector_for(kernel, thread).report(*error);
    if (!heap_.tracks_values()) return true;

    // The load that has begun the following has had its budget.
    if (around == nullptr && !error && step.pc != std::exchange(charged_, 0))
        needs_following(thread, region, step);
    const Inspector inspector = inspector_for(kernel, thread);
    if (operation.family == Operation::Family::string && !is_in_routine)
        carry_out_string(inspector, operation);
    // Code with wide loads also saves and restores its caller's registers.
    const bool is_opaque = around != nullptr && (is_in_routine || accesses_heap(operation, thread));
    if (is_opaque || !follows(thread) || operation.family == Operation::Family::string) {
        clear_results(operation, thread, taints_,
                      !is_in_routine && operation.family != Operation::Family::string);
    } else {
        follow(inspector, operation);
    }
    if (!follows(thread)) return true;
    ++Heap::budgets().steps;
    taints_.age(thread[Reg::rsp]);
    if (--steps_left_ == 0 || taints_.empty() || !region.is(Constancy::pristine) ||
        is_in_heap_window(thread[Reg::rsp]))
        stop_following();
    return true;
}

void Checker::follow(const Inspector& inspector, const Operation& operation) {
    if (const std::optional<Misuse> misuse = find_misuse(operation, inspector.thread, taints_)) {
        inspector.report_misuse(misuse->kind, misuse->origin);
        taints_.clear();
    }
    propagate(operation, inspector.thread, taints_);
}

void Checker::note_call(const Call& call) {
    if ((call.number == SYS_mprotect || call.number == SYS_pkey_mprotect ||
         call.number == SYS_munmap || call.number == SYS_mmap) &&
        is_in_heap_window(call.args[0]))
        Heap::note_hole(Range::of_pages(call.args[0], call.args[1]));
    const abi::Text<32> name = call.name();
    check_system_call(call, inspector_for(call.kernel, call.thread, name.view()));
}

void Checker::note_result(const Call& call, long result) {
    if (!heap_.tracks_values()) return;
    // Its handler may have changed the arguments.
    note_system_call(call.kernel.call_of(call.thread), result, taints_);
    if (!follows(call.thread)) return;
    after_call_ = call.thread.pc;
    for (const Reg reg : {Reg::rax, Reg::rcx, Reg::r11}) taints_.of(reg) = {};
}

void Checker::note_vdso_call(Kernel& kernel, Thread& thread, long number) {
    const std::array arguments{thread[Reg::rdi], thread[Reg::rsi], thread[Reg::rdx]};
    check_signature(number, arguments, inspector_for(kernel, thread, row_of(number).name));
    note_signature(number, arguments, taints_);
}

void Checker::note_fault(Kernel& kernel, Thread& thread) {
    constexpr std::uint64_t kWriteBit = 2;
    const std::optional<siginfo_t>& fault = thread.signals.fault;
    if (!fault || fault->si_signo != SIGSEGV) return;
    const Address address = abi::to_word(fault->si_addr);
    abi::MemoryError error =
        error_at(Inspector::Kind::use_after_free, {address, address + 1}, address);
    error.writes = (thread.signals.error_code & kWriteBit) != 0;
    if (error.is_freed && address - error.block_start < error.block_size)
        inspector_for(kernel, thread).report(error);
}

bool Checker::is_hopeless() const {
    constexpr std::uint32_t kMostBadAccesses = 10'000;
    return channel_.control.run.bad_accesses > kMostBadAccesses &&
           channel_.control.phase != abi::Phase::starting;
}

}  // namespace branchfuzz::runtime::check
