/// The views with an entry for each call.
#include <nlohmann/json.hpp>

#include "engine/crash/instruction_walker.h"
#include "engine/crash/thread_stacks.h"
#include "engine/replay/labels.h"
#include "engine/replay/replay.h"
#include "engine/replay/stopwatch.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

using Frame = CallStack::Frame;

/// Tells a subclass of calls and returns from the first position to show. It follows the trace from
/// its start even so, since only that gives the calls that are active there.
class CallView : public BranchSink, CallStack::Observer {
public:
    explicit CallView(const Replay& replay) : replay_(replay), stacks_(replay.guide, this) {}

    void run() {
        const std::uint64_t first = replay_.first();
        if (first > 0) replay_.play(stacks_, 0, first);
        is_shown_ = true;
        replay_.play(*this, first);
    }

    void on_branches(std::span<const Branch> branches) override { stacks_.on_branches(branches); }
    void on_event(const Event& event) override { stacks_.on_event(event); }

protected:
    virtual void on_call(const Frame& frame, std::size_t depth) = 0;
    virtual void on_return() {}

    [[nodiscard]] const ThreadStacks& stacks() const { return stacks_; }

    /// What `make(name of the callee)` gave the first time that there was such a frame.
    const std::string& text_of(const Frame& frame, const auto& make) {
        const std::uint32_t number =
            frames_.intern({frame.site, frame.callee, static_cast<std::uint32_t>(frame.kind),
                            static_cast<std::uint32_t>(frame.signal)});
        if (number == texts_.size()) {
            const std::string name = callee_name(replay_.guide, frame.site, frame.callee);
            texts_.push_back(
                make(name.empty() ? replay_.guide.modules().describe(frame.callee) : name));
        }
        return texts_[number];
    }

    [[nodiscard]] std::string origin_of(const Frame& frame) const {
        if (frame.kind == StackFrame::Kind::entry) return "from outside";
        if (frame.kind == StackFrame::Kind::signal) return "on " + signal_name(frame.signal);
        return (frame.kind == StackFrame::Kind::call ? "from " : "by a jump from ") +
               place_text(replay_.guide, frame.site);
    }

private:
    void on_push(const Frame& frame, std::size_t depth) override {
        if (is_shown_) on_call(frame, depth);
    }
    void on_pop() override {
        if (is_shown_) on_return();
    }

    const Replay& replay_;
    ThreadStacks stacks_;
    bool is_shown_ = false;
    DenseIndex<TraceStep> frames_;
    std::vector<std::string> texts_;
};

class CallTree final : public CallView {
public:
    CallTree(const Replay& replay, Output& out)
        : CallView(replay), out_(out), walker_(replay.guide, replay.record) {}

    void on_branches(std::span<const Branch> branches) override {
        for (const Branch& branch : branches) {
            if (stopwatch_.is_running())
                stopwatch_.count(walker_.on_branch(branch).instructions.size());
            CallView::on_branches({&branch, 1});
        }
    }
    void on_event(const Event& event) override {
        if (const std::string text = event_text(event); !text.empty()) out_.print("{}\n", text);
        stopwatch_.count(walker_.on_event(event).instructions.size());
        CallView::on_event(event);
    }
    void on_clock(const Clock& clock) override { stopwatch_.set(clock); }

private:
    void on_call(const Frame& frame, std::size_t depth) override {
        // Past this, a recursion would make the output grow with the square of its depth.
        constexpr std::size_t kDeepestIndent = 60;
        out_.write(std::string(2 * std::min(depth, kDeepestIndent), ' '));
        if (depth > kDeepestIndent) out_.print("[{}] ", depth);
        out_.write(text_of(frame, [&](const std::string& name) {
            return fmt::format("{}  {}", name, origin_of(frame));
        }));
        if (stopwatch_.is_running()) out_.print("  # {}", stopwatch_.read());
        out_.write("\n");
    }

    Output& out_;
    InstructionWalker walker_;
    Stopwatch stopwatch_;
};

std::string json_text(const std::string& text) {
    return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

/// Chrome's trace events, as Perfetto reads them.
class PerfettoTrace final : public CallView {
public:
    /// `start` is the trace's first time; 0 if it has none, and branches are counted instead.
    PerfettoTrace(const Replay& replay, std::uint64_t start, Output& out)
        : CallView(replay), out_(out), nanoseconds_(start) {
        const std::vector<std::string>& command = replay.record.target.command;
        const std::string name = (command.empty() ? "recording" : command.front()) +
                                 (start != 0 ? "" : " (no clock: 1 us is one branch)");
        out_.print(R"({{"displayTimeUnit":"ns","otherData":{{"clock":"{}"}},"traceEvents":[)"
                   "\n"
                   R"({{"ph":"M","name":"process_name","pid":1,"tid":0,"args":{{"name":{}}}}})",
                   start != 0 ? "estimated time" : "branch index", json_text(name));
    }

    void on_event(const Event& event) override {
        if (event.kind == Event::Kind::signal || event.kind == Event::Kind::gap) {
            write('i', stacks().thread(),
                  fmt::format(R"(,"s":"t","name":"{}")", event_text(event).substr(2)));
        }
        CallView::on_event(event);
    }
    void on_clock(const Clock& clock) override {
        nanoseconds_ = std::max(nanoseconds_, clock.nanoseconds);
    }

    void finish() {
        for (auto& [thread, open] : open_calls_) {
            for (; open > 0; --open) write('E', thread, "");
        }
        out_.write("\n]}\n");
    }

private:
    void on_call(const Frame& frame, std::size_t /*depth*/) override {
        ++open_calls_[stacks().thread()];
        write('B', stacks().thread(), text_of(frame, [&](const std::string& name) {
                  return fmt::format(R"(,"name":{},"args":{{"called":{}}})", json_text(name),
                                     json_text(origin_of(frame)));
              }));
    }
    void on_return() override {
        std::size_t& open = open_calls_[stacks().thread()];
        if (open == 0) return;
        --open;
        write('E', stacks().thread(), "");
    }

    void write(char phase, std::uint32_t thread, std::string_view rest) {
        const std::string time =
            nanoseconds_ != 0 ? fmt::format("{}.{:03}", nanoseconds_ / 1000, nanoseconds_ % 1000)
                              : std::to_string(stacks().position());
        out_.print(
            ",\n"
            R"({{"ph":"{}","pid":1,"tid":{},"ts":{}{}}})",
            phase, thread, time, rest);
    }

    Output& out_;
    std::uint64_t nanoseconds_;
    std::map<std::uint32_t, std::size_t> open_calls_;
};

}  // namespace

void write_calls(const Replay& replay, Output& out) {
    CallTree(replay, out).run();
}

void write_perfetto(const Replay& replay, Output& out) {
    const Clock first = replay.first_time();
    if (first.nanoseconds == 0) note("the trace has no times, so each branch counts as 1 us");
    PerfettoTrace trace(replay, first.nanoseconds, out);
    trace.run();
    trace.finish();
}

}  // namespace branchfuzz
