#include "tracer/runtime/journal/player.h"

#include <cstring>

#include "tracer/runtime/journal/memory_player.h"

namespace branchfuzz::runtime::journal {

using Logged = abi::FlowRecord::Kind;

Player::Player(abi::HistoryLink& link, Journal& journal, const Segment& last,
               Translator& translator, Thread& thread)
    : link_(link),
      journal_(journal),
      last_(last),
      translator_(translator),
      thread_(thread),
      log_(link, thread) {}

void Player::begin() {
    link_.failure = journal_.failure();
    link_.end = last_.end;
    if (has_failed()) return;
    translator_.become_player();
    thread_.watches_stack = 0;
    thread_.log_used = 0;
    next_ = journal_.begin();
    enter_next_segment();
}

void Player::report() {
    if (has_failed()) return;
    link_.now = now();
    link_.running_slot = segment_->slot;
    link_.slots = states_.size();
}

void Player::run() {
    // So few that their records fit in the thread's log, unless stretches are long.
    constexpr std::uint64_t kTicksAtOnce = 512;
    const abi::Moment until = link_.until;
    log_.begin(link_.command);
    log_start();
    while (segment_ != &last_ && !has_failed()) {
        ++link_.heartbeat;
        const std::uint64_t last_tick = std::min(until.ticks, segment_->end.ticks);
        if (is_segment_over()) {
            finish_segment(thread_.pc);
        } else if (now() >= until || log_.has_enough()) {
            break;
        } else if (now() == segment_->end) {
            finish_last_instruction();
        } else if (ticks_ < last_tick && !log_.is_in_detail()) {
            run_stretches(std::min(last_tick - ticks_, kTicksAtOnce));
        } else {
            step();
        }
        if (now() > segment_->end) link_.failure = Failure::diverged;
    }
    log_.add(Logged::stop, thread_.pc);
}

bool Player::is_segment_over() const {
    return now() == segment_->end && !segment_->is_carried_out &&
           check_of(thread_.registers) == segment_->check;
}

void Player::log_start() {
    log_.add(Logged::start, thread_.pc, segment_->slot, states_[segment_->slot].tid);
}

/// The runtime has carried it out, or a signal has come between two of its turns.
void Player::finish_last_instruction() {
    const Address pc = thread_.pc;
    const std::uint64_t left = segment_->turns_left;
    if (segment_->is_carried_out) {
        log_.add_registers();
    } else if (thread_[Reg::rcx] > left) {
        thread_[Reg::rcx] -= left;
        step();
        thread_[Reg::rcx] = left;
        thread_.pc = pc;
    }
    if (check_of(thread_.registers) != segment_->check) link_.failure = Failure::diverged;
    finish_segment(pc + 1);
}

void Player::finish_segment(Address stop) {
    log_.add(Logged::stop, stop);
    log_.add(Logged::segment, segment_->end.segment + 1);
    if (segment_->signal != 0 && segment_->signal < abi::kPanicSignal)
        log_.add(Logged::signal, segment_->signal, segment_->slot);
    states_[segment_->slot].take_from(thread_);
    enter_next_segment();
    log_start();
}

void Player::enter_next_segment() {
    for (; next_->kind != EntryKind::segment; next_ = next_->next()) play(*next_);
    segment_ = &std::exchange(next_, next_->next())->as<Segment>();
    states_[segment_->slot].give_to(thread_);
}

GuestState& Player::state_of(std::uint32_t slot) {
    while (states_.size() <= slot) states_.add({});
    return states_[slot];
}

void Player::play(Entry& entry) {
    if (entry.kind == EntryKind::registers) {
        play_registers(entry.as<NewRegisters>());
    } else if (entry.kind == EntryKind::vectors) {
        std::memcpy(&state_of(entry.as<NewVectors>().slot).vectors, entry.rest<NewVectors>().data(),
                    sizeof(VectorState));
    } else if (entry.kind == EntryKind::gone) {
        state_of(entry.as<ThreadGone>().slot).tid = 0;
    } else if (!has_failed()) {
        link_.failure = play_memory(entry, translator_.regions(), log_);
    }
}

// Flags that no instruction reads may have been changed by the probes of the run, so the player
// keeps its own.
void Player::play_registers(const NewRegisters& given) {
    GuestState& state = state_of(given.slot);
    state.tid = given.tid;
    state.pc = given.pc;
    state.fs_base = given.fs_base;
    state.registers = given.registers;
    if ((given.changed & NewRegisters::kFlags) != 0) state.flags = given.flags;
    if (given.is_signal_return) {
        log_.add(Logged::signal, abi::FlowRecord::kReturn, given.slot);
    } else {
        log_.add(Logged::registers, given.changed & ~NewRegisters::kFlags, given.slot);
    }
}

/// Returns null if a fault has stopped the thread, as the INT3 before a segment's end does.
const Exit* Player::execute(HostCode code, std::uint64_t most_ticks) {
    if (code == nullptr) {
        link_.failure = Failure::diverged;
        return nullptr;
    }
    thread_.resume_at = code;
    thread_.ticks_left = most_ticks;
    thread_.signal_waits = 0;
    run_translated();
    ticks_ += most_ticks - thread_.ticks_left;
    const Exit* const exit = thread_.exit != 0 ? &translator_.linker().exit(thread_.exit) : nullptr;
    if (exit != nullptr && exit->kind != Exit::Kind::no_pad) thread_.pc = exit->pc;
    log_.take_thread_log();
    const std::optional<siginfo_t> fault = std::exchange(thread_.signals.fault, {});
    if ((fault && fault->si_signo != SIGTRAP) ||
        (exit != nullptr && exit->kind == Exit::Kind::instruction))
        link_.failure = Failure::diverged;
    return exit;
}

void Player::run_stretches(std::uint64_t ticks) {
    const std::uint64_t goal = ticks_ + ticks;
    for (Arrival arrival; ticks_ < goal && !has_failed();) {
        const Exit* const exit =
            execute(translator_.enter(thread_.pc, arrival).code, goal - ticks_);
        if (exit == nullptr) return;
        arrival = {.needs_pad = exit->kind == Exit::Kind::no_pad,
                   .changed = exit->kind == Exit::Kind::changed};
        if (exit->kind == Exit::Kind::repeat) step();
    }
}

void Player::step() {
    log_.add_registers();
    Region* const region = translator_.regions().find(thread_.pc);
    if (region == nullptr) {
        link_.failure = Failure::diverged;
        return;
    }
    Step& step = translator_.step_at(*region, thread_.pc);
    HostCode code = translator_.enter_step(*region, step).code;
    if (step.operation.is_repeated()) return step_repeated(step.operation, code);
    // An instruction that runs into the next mapping is translated by itself anyway.
    execute(code != nullptr ? code : translator_.enter(thread_.pc, {}).code, 1);
}

void Player::step_repeated(const Operation& operation, HostCode code) {
    const Address pc = thread_.pc;
    const abi::Registers before = thread_.registers;
    execute(code, 1);
    for (const Operation::Operand& operand : operation.operands()) {
        if (!operand.is_memory()) continue;
        const Address from = before[static_cast<std::size_t>(operand.memory.base)];
        const Address to = thread_[operand.memory.base];
        log_.add(access_kind_of(operand), to >= from ? from : to + operand.size, pc,
                 to >= from ? to - from : from - to);
    }
}

void Player::view(std::uint64_t slot, abi::ThreadView& view) {
    constexpr std::uint64_t kX87 = 1;
    constexpr std::uint64_t kSse = 2;
    constexpr std::uint64_t kAvx = 4;
    constexpr std::size_t kSseStart = 160;
    constexpr std::uint16_t kFirstControlWord = 0x37f;
    view = {};
    if (slot >= states_.size()) return;
    GuestState& state = states_[slot];
    if (slot == segment_->slot) state.take_from(thread_);
    view = {static_cast<std::uint32_t>(slot),
            state.tid,
            state.registers,
            state.pc,
            state.flags,
            state.fs_base};
    // XSAVE does not write a part that is in its first state.
    const VectorState& vectors = state.vectors;
    const auto* const legacy = reinterpret_cast<const std::uint8_t*>(&vectors);
    std::memcpy(view.legacy.data(), &kFirstControlWord, sizeof kFirstControlWord);
    if ((vectors.present & kX87) != 0) std::memcpy(view.legacy.data(), legacy, kSseStart);
    std::memcpy(&view.legacy[offsetof(VectorState, mxcsr)], &vectors.mxcsr, sizeof vectors.mxcsr);
    if ((vectors.present & kSse) != 0)
        std::memcpy(&view.legacy[kSseStart], legacy + kSseStart, view.upper.size());
    if ((vectors.present & kAvx) != 0)
        std::memcpy(view.upper.data(), vectors.extended_registers.data(), view.upper.size());
}

}  // namespace branchfuzz::runtime::journal
