#include "engine/cause/last_compare.h"

#include "engine/cause/marked_data.h"

namespace branchfuzz {
namespace {

/// Each thread's calls. One is over once the stack has risen past its return address, so no return
/// is needed for it, as after an exception.
class ShadowStacks {
public:
    void pass(const CodeStretch& stretch) {
        const FlowRecord* const tick = stretch.tick();
        if (tick == nullptr || tick->kind() == FlowRecord::Kind::jump || stretch.records.size() < 2)
            return;
        const std::uint64_t top = stretch.records.end()[-2].value;
        if (stacks_.size() <= stretch.slot)
            stacks_.resize(std::min(stretch.slot + 1, kMostThreads));
        std::vector<Call>& stack = stacks_[stretch.slot % kMostThreads];
        while (!stack.empty() && top - stack.back().return_slot < kLargestUnwinding)
            stack.pop_back();
        if (stack.size() == kDeepest) stack.clear();
        if (tick->kind() == FlowRecord::Kind::call) stack.push_back({stretch.pc_of(*tick), top});
    }

    [[nodiscard]] ForwardFacts::Calls calls_of(std::uint32_t slot) const {
        constexpr std::size_t kMostShown = 64;
        ForwardFacts::Calls calls;
        if (slot >= stacks_.size()) return calls;
        for (auto call = stacks_[slot].rbegin();
             call != stacks_[slot].rend() && calls.size() < kMostShown; ++call)
            calls.push_back(call->site);
        return calls;
    }

private:
    static constexpr std::uint32_t kMostThreads = 1 << 14;
    static constexpr std::size_t kDeepest = 1 << 20;
    /// A call that is further away is on another stack, as that of a signal's handler may be.
    static constexpr std::uint64_t kLargestUnwinding = 8 << 20;

    struct Call {
        std::uint64_t site;
        std::uint64_t return_slot;
    };

    std::vector<std::vector<Call>> stacks_;
};

class CompareFinder {
public:
    CompareFinder(HistoryCode& code, std::span<const std::uint32_t> input_bytes) : code_(code) {
        for (const std::uint32_t offset : input_bytes)
            data_.mark_memory(abi::kInputAddress + offset, {0xff});
        has_stopped_ = input_bytes.empty();
    }

    [[nodiscard]] bool has_stopped() const { return has_stopped_; }
    [[nodiscard]] const std::optional<ForwardFacts::Compare>& last() const { return last_; }

    void pass(const CodeStretch& stretch) {
        if (stretch.is_kernels()) return data_.pass_kernel(stretch.records);
        data_.select(stretch.slot);
        if (!data_.may_concern(code_.run_of(stretch), stretch.records)) return;
        for (const HistoryCode::Executed& executed : code_.executed_in(stretch)) {
            if (data_.may_concern(executed.instruction.effects, executed.records))
                pass(stretch, executed);
        }
    }

private:
    void pass(const CodeStretch& stretch, const HistoryCode::Executed& executed) {
        constexpr std::uint64_t kMostWork = 20'000'000;
        constexpr std::size_t kMostWords = 1 << 18;
        const std::uint64_t flags = register_file::unit_of(register_file::kFlags);
        const HistoryCode::Instruction& instruction = executed.instruction;
        if (instruction.effects.kind == Effects::Kind::decides) {
            if ((data_.marked_units() & flags) != 0 && code_.is_own(instruction.pc))
                last_ = {flags_set_, instruction.pc, !executed.records.empty()};
            return;
        }
        data_.begin(instruction.effects, executed.records);
        data_.finish();
        if ((instruction.effects.units_written & data_.marked_units() & flags) != 0)
            flags_set_ = stretch.at(instruction.pc);
        if (++work_ < kMostWork && data_.marked_words() < kMostWords) return;
        has_stopped_ = true;
        last_.reset();
    }

    HistoryCode& code_;
    MarkedData data_{MarkedData::Direction::forward};
    Moment flags_set_;
    std::optional<ForwardFacts::Compare> last_;
    std::uint64_t work_ = 0;
    bool has_stopped_ = false;
};

}  // namespace

ForwardFacts find_forward_facts(History& history, HistoryCode& code,
                                std::span<const std::uint32_t> input_bytes,
                                std::optional<Moment> moment) {
    ForwardFacts facts;
    ShadowStacks stacks;
    CompareFinder finder(code, input_bytes);
    if (finder.has_stopped() && !moment) return facts;
    history.go_to(history.start());
    history.scan_forward([&](const Chunk& chunk) {
        code.begin_chunk();
        for (const CodeStretch& stretch : chunk) {
            if (moment && stretch.at(stretch.end) > *moment) {
                facts.calls = stacks.calls_of(stretch.slot);
                moment.reset();
            }
            if (moment) stacks.pass(stretch);
            if (!finder.has_stopped()) finder.pass(stretch);
        }
        return moment || !finder.has_stopped();
    });
    if (!finder.has_stopped()) facts.compare = finder.last();
    return facts;
}

}  // namespace branchfuzz
