#pragma once

#include "engine/cause/history_code.h"
#include "engine/cause/marked_data.h"

namespace branchfuzz {

/// Follows values backwards through a history, to the input.
///
/// A value comes from what it is computed from, and not from what decides the way there. One that
/// is loaded comes from what was stored. Only if that owes nothing to the input, as with a table,
/// does it come from its address instead. That is known only at the end, so both are followed at
/// once: each mark has the *steps* whose value it is a part of, and as its *reasons* the root, or
/// the steps whose address it is a part of.
class BackwardSlice {
public:
    /// The values that are asked about: the bad one, and the one that a bad write has written.
    enum class Root : std::uint8_t { subject, written };

    /// An instruction that has done more than to move a value between registers and its frame, at
    /// the last time that it did.
    struct Step {
        Moment moment;
        std::int32_t thread = 0;
        Bytes code;
        /// What it has stored to, if the value was there; else its size is 0.
        FlowRecord store{};
        std::bitset<Tags::kCount> reasons{};
    };

    struct Origin {
        std::vector<std::uint32_t> input_bytes;
        /// The last first. If there are such bytes, only the steps that carry them.
        std::vector<Step> steps;
    };

    BackwardSlice(History& history, HistoryCode& code);

    // Before `run`, these say what to follow from the end of the history, in the running thread.
    void follow_registers(std::uint16_t numbers, Root root = Root::subject);
    /// What the instruction there, which has these accesses, would have branched on or divided by;
    /// or would have written.
    void follow_subject_of_next(std::span<const FlowRecord> accesses);
    void follow_written_by_next(std::span<const FlowRecord> accesses, const FlowRecord& written);
    /// What the instruction at `pc` has last branched on; for 0, the last instruction of all.
    void follow_subject_at(std::uint64_t pc) { anchor_ = pc; }

    /// What these registers held when it last ran.
    void follow_registers_at(std::uint64_t pc, std::uint16_t numbers) {
        anchor_ = pc;
        anchored_registers_ = numbers;
    }

    /// Returns false if it has given up, since a value depends on most of a long run.
    bool run();
    [[nodiscard]] Origin origin_of(Root root) const;
    /// The moment of that last branch, once it has run.
    [[nodiscard]] std::optional<Moment> anchor_moment() const { return anchor_moment_; }

private:
    static Mark mark_for(Root root);
    [[nodiscard]] bool is_in_frame(const Effects::Access& access, const FlowRecord& record) const;
    void pass(const CodeStretch& stretch);
    void pass(const CodeStretch& stretch, const HistoryCode::Executed& executed);
    void pass_next(std::span<const FlowRecord> accesses);
    std::optional<std::size_t> step_for(const CodeStretch& stretch,
                                        const HistoryCode::Executed& executed);

    History& history_;
    HistoryCode& code_;
    ThreadView thread_;
    MarkedData data_{MarkedData::Direction::backward};
    std::optional<std::uint64_t> anchor_;
    std::uint16_t anchored_registers_ = 0;
    std::optional<Moment> anchor_moment_;
    std::uint64_t work_ = 0;
    std::vector<Step> steps_;
    std::unordered_map<std::uint64_t, std::size_t> step_numbers_;
    std::map<std::uint64_t, Mark> input_;
};

}  // namespace branchfuzz
