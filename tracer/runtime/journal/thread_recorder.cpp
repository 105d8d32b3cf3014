#include "tracer/runtime/journal/thread_recorder.h"

#include <cstring>

namespace branchfuzz::runtime::journal {
namespace {

bool has_vectors_of(const GuestState& state, const Thread& thread) {
    return std::memcmp(static_cast<const void*>(&state.vectors),
                       static_cast<const void*>(&thread.vectors), sizeof state.vectors) == 0;
}

bool has_registers_of(const GuestState& state, const Thread& thread) {
    return state.tid == thread.tid && state.pc == thread.pc && state.flags == thread.flags &&
           state.fs_base == thread.guest_fs && state.registers == thread.registers;
}

}  // namespace

void ThreadRecorder::clear() {
    segment_ = nullptr;
    ticks_ = segments_ = living_ = 0;
    slots_.clear();
}

std::uint32_t ThreadRecorder::slot_of(const Thread& thread) {
    const Slot* slot = slots_.find([&](const Slot& each) { return each.thread == &thread; });
    if (slot == nullptr) slot = &slots_.add({&thread});
    return static_cast<std::uint32_t>(slot - slots_.begin());
}

void ThreadRecorder::before_run(Kernel& kernel, Thread& thread) {
    thread.ticks_left = 0;
    if (std::exchange(is_retracted_, false)) return;
    if (segment_ != nullptr && segment_->signal == 0 && !segment_->is_carried_out &&
        journal_.end() == after_segment_) {
        const Slot& slot = slots_[segment_->slot];
        if (slot.thread == &thread && has_registers_of(slot.state, thread) &&
            has_vectors_of(slot.state, thread))
            return;
    }
    begin_segment(kernel, thread, 0);
}

void ThreadRecorder::after_run(Thread& thread, const Exit* exit) {
    ticks_ -= thread.ticks_left;
    const Address pc = exit == nullptr || exit->kind == Exit::Kind::no_pad ? thread.pc : exit->pc;
    if (!abi::is_canonical(pc)) {
        --ticks_;
        is_retracted_ = true;
        return;
    }
    GuestState& state = slots_[segment_->slot].state;
    state.take_from(thread);
    state.pc = segment_->end.pc = pc;
    segment_->end.ticks = ticks_;
    segment_->is_carried_out = exit != nullptr && exit->kind == Exit::Kind::instruction &&
                               exit->instruction != Instruction::Kind::cut_off;
    segment_->check = check_of(thread.registers);
    segment_->turns_left = thread[Reg::rcx];
}

void ThreadRecorder::mark(Kernel& kernel, Thread& thread, int signal) {
    begin_segment(kernel, thread, signal);
}

void ThreadRecorder::begin_segment(Kernel& kernel, Thread& thread, int signal) {
    const std::uint32_t slot = slot_of(thread);
    // A child of vfork is one more thread here, until its parent goes on.
    if (kernel.borrows_memory()) {
        living_ = 0;
    } else if (slots_[slot].state.tid == 0 || kernel.scheduler().threads().size() != living_) {
        note_threads(kernel);
    }
    note_changes(thread);
    segment_ = &journal_.add(Segment{.slot = slot,
                                     .signal = signal,
                                     .end = {ticks_, ++segments_, thread.pc},
                                     .check = check_of(thread.registers),
                                     .turns_left = thread[Reg::rcx]});
    after_segment_ = journal_.end();
}

/// Notes the threads that have come or gone.
void ThreadRecorder::note_threads(Kernel& kernel) {
    const std::span<Thread* const> threads = kernel.scheduler().threads();
    living_ = threads.size();
    for (Slot& slot : slots_) {
        if (slot.state.tid == 0 || std::ranges::count(threads, slot.thread) != 0) continue;
        slot.state.tid = 0;
        journal_.add(ThreadGone{static_cast<std::uint32_t>(&slot - slots_.begin())});
    }
    for (const Thread* thread : threads) {
        if (slots_[slot_of(*thread)].state.tid == 0) note_changes(*thread);
    }
}

void ThreadRecorder::note_changes(const Thread& thread) {
    const std::uint32_t number = slot_of(thread);
    Slot& slot = slots_[number];
    GuestState& state = slot.state;
    const bool is_new = state.tid == 0;
    if (is_new || !has_vectors_of(state, thread)) {
        journal_.add(NewVectors{number}, {reinterpret_cast<const std::uint8_t*>(&thread.vectors),
                                          sizeof thread.vectors});
    }
    if (!has_registers_of(state, thread)) {
        std::uint32_t changed = is_new || state.flags != thread.flags ? NewRegisters::kFlags : 0;
        for (std::size_t i = 0; i < state.registers.size(); ++i)
            changed |= is_new || state.registers[i] != thread.registers[i] ? 1U << i : 0;
        journal_.add(NewRegisters{number, thread.tid, changed,
                                  std::exchange(slot.leaves_handler, false), thread.pc,
                                  thread.flags, thread.guest_fs, thread.registers});
    }
    state.take_from(thread);
    state.tid = thread.tid;
}

Segment* ThreadRecorder::find_mark(const abi::CrashReport& report, bool takes_any_fault) {
    if (report.signal == 0 || journal_.failure() != Failure::none) return segment_;
    Segment* found = nullptr;
    for (Entry* entry = journal_.begin(); entry != journal_.end(); entry = entry->next()) {
        if (entry->kind != EntryKind::segment) continue;
        auto& segment = entry->as<Segment>();
        const bool is_fault =
            segment.signal == SIGSEGV || segment.signal == SIGBUS || segment.signal == SIGFPE;
        if (takes_any_fault ? is_fault
                            : segment.signal == report.signal && segment.end.pc == report.pc &&
                                  segment.check == check_of(report.registers))
            found = &segment;
    }
    return found;
}

}  // namespace branchfuzz::runtime::journal
