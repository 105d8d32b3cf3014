#include "engine/crash/run_recorder.h"

#include "tracer/base/interrupt.h"

namespace branchfuzz {
namespace {

constexpr std::uint64_t kEnoughOfALoop = 4 << 20;

struct LoopIsRecorded {};

class RunRecorder final : public BranchSink {
public:
    RunRecorder(CodeGuide& guide, RecordingWish wish) : wish_(wish), stacks_(guide) {}

    [[nodiscard]] Wants wants() const override {
        return (wish_.timing ? Wants::timed_order : Wants::order)(Wants::StartUp::included);
    }

    void on_branches(std::span<const Branch> branches) override {
        throw_if_interrupted();
        writer_.on_branches(branches);
        stacks_.on_branches(branches);
        if (wish_.hangs && writer_.branches_without_news() >= kEnoughOfALoop) {
            outcome_.kind = Outcome::Kind::timed_out;
            throw LoopIsRecorded{};
        }
    }

    void on_event(const Event& event) override {
        writer_.on_event(event);
        stacks_.on_event(event);
    }

    void on_clock(const Clock& clock) override { writer_.on_clock(clock); }

    bool on_run_end(std::size_t /*index*/, const Outcome& outcome,
                    const EdgeCounts& /*counts*/) override {
        outcome_ = outcome;
        return true;
    }

    TracedRun finish() {
        const bool crashed = outcome_.kind == Outcome::Kind::crashed;
        return {outcome_, writer_.take(),
                crashed ? stacks_.state_at_crash(outcome_.crash.signal) : stacks_.last_state(),
                stacks_.ending_at(abi::kAllocationSignal), stacks_.ending_at(abi::kReleaseSignal)};
    }

private:
    RecordingWish wish_;
    TraceWriter writer_;
    ThreadStacks stacks_;
    Outcome outcome_;
};

}  // namespace

TracedRun record_run(CodeGuide& guide, RecordingWish wish,
                     const std::function<void(TraceSink&)>& play) {
    RunRecorder recorder(guide, wish);
    try {
        play(recorder);
    } catch (const LoopIsRecorded&) {
        return recorder.finish();
    }
    return recorder.finish();
}

}  // namespace branchfuzz
