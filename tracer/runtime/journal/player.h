#pragma once

#include "tracer/runtime/journal/flow_log.h"
#include "tracer/runtime/journal/journal.h"
#include "tracer/runtime/translate/translator.h"

namespace branchfuzz::runtime::journal {

/// Runs a process again from its journal. All of the guest's threads run in one Thread.
///
/// It runs whole stretches at speed, and steps through the last one before a segment's end or the
/// moment that it is to stop at. What goes wrong is put in the link's `failure`.
class Player {
public:
    Player(abi::HistoryLink& link, Journal& journal, const Segment& last, Translator& translator,
           Thread& thread);

    /// Goes to the first moment. The guest's memory must be gone.
    void begin();
    /// Carries out the link's command, which is one of those that run.
    void run();
    /// Puts into the link where it is.
    void report();
    void view(std::uint64_t slot, abi::ThreadView& view);
    /// For the signal handler, when the thread's log is full.
    void empty_log() { log_.take_thread_log(); }

private:
    [[nodiscard]] abi::Moment now() const { return {ticks_, segment_->end.segment, thread_.pc}; }
    [[nodiscard]] bool has_failed() const { return link_.failure != Failure::none; }
    [[nodiscard]] bool is_segment_over() const;
    void log_start();
    void finish_segment(Address stop);
    void enter_next_segment();
    void play(Entry& entry);
    void play_registers(const NewRegisters& given);
    GuestState& state_of(std::uint32_t slot);
    void finish_last_instruction();
    void run_stretches(std::uint64_t ticks);
    void step();
    void step_repeated(const Operation& operation, HostCode code);
    const Exit* execute(HostCode code, std::uint64_t most_ticks);

    abi::HistoryLink& link_;
    Journal& journal_;
    const Segment& last_;
    Translator& translator_;
    Thread& thread_;
    FlowLog log_;
    Entry* next_ = nullptr;
    const Segment* segment_ = nullptr;
    std::uint64_t ticks_ = 0;
    /// The running thread's is stale but for its id.
    Table<GuestState, kMostSlots> states_;
};

}  // namespace branchfuzz::runtime::journal
