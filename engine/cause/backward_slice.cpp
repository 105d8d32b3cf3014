#include "engine/cause/backward_slice.h"

#include <ranges>

namespace branchfuzz {
namespace {

/// The last two reasons are the roots.
constexpr std::size_t kMostSteps = Tags::kCount - 2;

std::size_t reason_of(BackwardSlice::Root root) {
    return kMostSteps + static_cast<std::size_t>(root);
}

}  // namespace

BackwardSlice::BackwardSlice(History& history, HistoryCode& code)
    : history_(history), code_(code), thread_(history.running_thread()) {
    data_.select(thread_.slot);
}

Mark BackwardSlice::mark_for(Root root) {
    Mark mark{0xff};
    mark.tags.reasons.set(reason_of(root));
    return mark;
}

void BackwardSlice::follow_registers(std::uint16_t numbers, Root root) {
    for (unsigned number = 0; number < 16; ++number) {
        if ((numbers >> number & 1) != 0) data_.mark_register(number * 8, 8, mark_for(root));
    }
}

void BackwardSlice::follow_subject_of_next(std::span<const FlowRecord> accesses) {
    data_.mark_register(register_file::kSubject, 8, mark_for(Root::subject));
    pass_next(accesses);
}

void BackwardSlice::follow_written_by_next(std::span<const FlowRecord> accesses,
                                           const FlowRecord& written) {
    for (unsigned i = 0; i < written.size(); ++i)
        data_.mark_memory(written.value + i, mark_for(Root::written));
    pass_next(accesses);
    data_.take_memory(written.value, written.size());
}

void BackwardSlice::pass_next(std::span<const FlowRecord> accesses) {
    pass({.start = history_.now(), .slot = thread_.slot, .thread = thread_.id},
         {code_.at(thread_.pc), accesses});
}

bool BackwardSlice::is_in_frame(const Effects::Access& access, const FlowRecord& record) const {
    constexpr std::uint64_t kStackSize = 8 << 20;
    const std::uint64_t stack = thread_.registers[abi::kStackPointer];
    return access.is_by_rsp ||
           (access.is_by_rbp && record.value + kStackSize - stack < 2 * kStackSize);
}

/// Nothing if it is no step, or if there are too many.
std::optional<std::size_t> BackwardSlice::step_for(const CodeStretch& stretch,
                                                   const HistoryCode::Executed& executed) {
    const HistoryCode::Instruction& instruction = executed.instruction;
    const Effects& effects = instruction.effects;
    const bool only_moves =
        effects.kind == Effects::Kind::moves || effects.kind == Effects::Kind::may_move;
    const bool leaves_frame = !executed.records.empty() && executed.records[0].is_access() &&
                              !is_in_frame(effects.accesses[0], executed.records[0]);
    if (only_moves && !leaves_frame && !effects.links.empty()) return std::nullopt;
    if (const auto known = step_numbers_.find(instruction.pc); known != step_numbers_.end())
        return known->second;
    if (steps_.size() == kMostSteps) return std::nullopt;
    steps_.push_back({stretch.at(instruction.pc), stretch.thread, instruction.bytes});
    return step_numbers_[instruction.pc] = steps_.size() - 1;
}

void BackwardSlice::pass(const CodeStretch& stretch, const HistoryCode::Executed& executed) {
    const Effects& effects = executed.instruction.effects;
    const MarkedData::Passage passage = data_.begin(effects, executed.records);
    ++work_;
    if (!passage.has_marks) return;
    const std::optional<std::size_t> number = step_for(stretch, executed);
    if (!number) return data_.finish();
    Step& step = steps_[*number];
    if (step.reasons.none() && passage.leaves_memory &&
        !is_in_frame(effects.accesses[0], executed.records[0]))
        step.store = executed.records[0];
    step.reasons |= passage.tags.reasons;
    Tags own;
    own.steps.set(*number);
    data_.finish(own);
    const Mark for_address{0xff, {passage.tags.steps & ~own.steps, own.steps}};
    for (std::size_t i = 0; i < effects.accesses.size(); ++i) {
        if (!passage.marks_access[i] || is_in_frame(effects.accesses[i], executed.records[i]))
            continue;
        for (unsigned reg = 0; reg < 16; ++reg) {
            if ((effects.accesses[i].registers >> reg & 1) != 0)
                data_.mark_register(reg * 8, 8, for_address);
        }
    }
}

void BackwardSlice::pass(const CodeStretch& stretch) {
    const auto stores_to_mark = [&](const FlowRecord& record) {
        return record.writes() && data_.may_have_mark(record);
    };
    if (stretch.is_kernels()) {
        data_.pass_kernel(stretch.records);
        if (std::ranges::none_of(stretch.records, [](const FlowRecord& record) {
                return record.kind() == FlowRecord::Kind::source;
            }))
            return;
        for (const auto& [at, mark] : data_.take_memory(abi::kInputAddress, abi::kStreamSize))
            input_[at - abi::kInputAddress] |= mark;
        return;
    }
    data_.select(stretch.slot);
    const bool has_anchor =
        anchor_ && stretch.slot == thread_.slot && (*anchor_ == 0 || stretch.contains(*anchor_));
    if (!has_anchor && std::ranges::none_of(stretch.records, stores_to_mark) &&
        (data_.marked_units() == 0 ||
         (code_.run_of(stretch).units_written & data_.marked_units()) == 0))
        return;
    for (const HistoryCode::Executed& executed : code_.executed_in(stretch) | std::views::reverse) {
        if (has_anchor && anchor_ && (*anchor_ == 0 || executed.instruction.pc == *anchor_)) {
            anchor_.reset();
            anchor_moment_ = stretch.at(executed.instruction.pc);
            follow_registers(anchored_registers_);
            if (anchored_registers_ == 0)
                data_.mark_register(register_file::kSubject, 8, mark_for(Root::subject));
        }
        if ((executed.instruction.effects.units_written & data_.marked_units()) != 0 ||
            std::ranges::any_of(executed.records, stores_to_mark))
            pass(stretch, executed);
    }
}

bool BackwardSlice::run() {
    constexpr std::uint64_t kMostWork = 40'000'000;
    constexpr std::size_t kMostWords = 1 << 18;
    bool is_whole = true;
    history_.scan_backward(history_.end(), [&](const Chunk& chunk) {
        code_.begin_chunk();
        for (const CodeStretch& stretch : chunk | std::views::reverse) pass(stretch);
        is_whole = work_ < kMostWork && data_.marked_words() + (input_.size() / 8) < kMostWords;
        return is_whole && (anchor_ || !data_.is_empty());
    });
    return is_whole;
}

BackwardSlice::Origin BackwardSlice::origin_of(Root root) const {
    std::bitset<Tags::kCount> steps_with_input;
    for (const auto& [offset, mark] : input_) steps_with_input |= mark.tags.steps;
    std::bitset<Tags::kCount> reasons;
    reasons.set(reason_of(root));
    for (std::bitset<Tags::kCount> before; std::exchange(before, reasons) != reasons;) {
        for (std::size_t i = 0; i < steps_.size(); ++i) {
            if (!steps_with_input[i] && (steps_[i].reasons & reasons).any()) reasons.set(i);
        }
    }
    Origin origin;
    std::bitset<Tags::kCount> carriers;
    for (const auto& [offset, mark] : input_) {
        if ((mark.tags.reasons & reasons).none()) continue;
        origin.input_bytes.push_back(static_cast<std::uint32_t>(offset));
        carriers |= mark.tags.steps | (mark.tags.reasons & reasons);
    }
    for (std::size_t i = 0; i < steps_.size(); ++i) {
        const Step& step = steps_[i];
        if (origin.input_bytes.empty() ? step.reasons[reason_of(root)]
                                       : carriers[i] && (step.reasons & reasons).any())
            origin.steps.push_back(step);
    }
    return origin;
}

}  // namespace branchfuzz
