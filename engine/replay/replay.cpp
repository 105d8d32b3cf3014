#include "engine/replay/replay.h"

#include <fmt/format.h>

namespace branchfuzz {
namespace {

class OneThread final : public BranchSink {
public:
    OneThread(TraceSink& sink, std::uint32_t thread) : sink_(sink), wanted_(thread) {}

    void on_branches(std::span<const Branch> branches) override {
        if (current_ == wanted_) sink_.on_branches(branches);
    }
    void on_event(const Event& event) override {
        if (event.kind == Event::Kind::thread) current_ = event.number;
        if (current_ == wanted_) sink_.on_event(event);
    }
    void on_clock(const Clock& clock) override {
        if (current_ == wanted_) sink_.on_clock(clock);
    }

private:
    TraceSink& sink_;
    std::uint32_t wanted_;
    std::uint32_t current_ = 0;
};

struct Threads final : BranchSink {
    void on_event(const Event& event) override {
        if (event.kind == Event::Kind::thread) all.insert(event.number);
    }

    std::set<std::uint32_t> all;
};

struct FirstTime final : BranchSink {
    void on_clock(const Clock& clock) override {
        if (first.nanoseconds == 0 && (clock.nanoseconds != 0 || first.ticks == 0)) first = clock;
    }

    Clock first;
};

}  // namespace

std::uint64_t Replay::first() const {
    const std::uint64_t branches = record.trace.branches();
    return branches - std::min(branches, last.value_or(branches));
}

Clock Replay::first_time() const {
    FirstTime time;
    play(time, first());
    return time.first;
}

void Replay::play(TraceSink& sink, std::uint64_t from, std::uint64_t end) const {
    OneThread filter(sink, thread.value_or(0));
    record.trace.play(thread ? filter : sink, from, end);
}

void check_thread(const Replay& replay) {
    if (!replay.thread) return;
    Threads threads;
    replay.record.trace.play(threads);
    if (threads.all.contains(*replay.thread)) return;
    throw Error("the trace has no thread {}.\nIts threads are: {}.", *replay.thread,
                fmt::join(threads.all, ", "));
}

}  // namespace branchfuzz
