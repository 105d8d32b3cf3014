#pragma once

#include "tracer/runtime/feed/feed.h"
#include "tracer/runtime/kernel/supervisor.h"
#include "tracer/runtime/main/shared_area.h"

namespace branchfuzz::runtime {

/// Supervises a process that is one run, or a part of one or of the start-up. It joins the feed to
/// the kernel, and tells the channel what becomes of the input.
class RunSupervisor : public Supervisor {
public:
    struct Parts {
        abi::Channel& channel;
        Feed& feed;
        /// The survey's record of the program; null if it has none.
        abi::ExecutedProgram* program;
        bool is_launcher;
        /// It has no way to pass on more than that the input is there, and not empty.
        bool only_checks_input;
    };

    explicit RunSupervisor(const Parts& parts);

    std::optional<long> before_call(Call& call) override;
    bool after_call(Call& call, long result) override;
    void reach_entry(Kernel& /*kernel*/) override {}
    bool reach(Waypoint point, Kernel& kernel, Thread& thread) override;
    long map_for_guest(Call& call) override { return call.row.handler(call); }
    bool restart_at_exit(Kernel& /*kernel*/, int /*status*/) override { return false; }
    void reveal_memory() override {}
    bool allow_write(Address /*address*/) override { return false; }
    void enter_child() override {}
    [[nodiscard]] bool hands_over(const Kernel& /*kernel*/) const override { return false; }
    bool end_idleness(Kernel& kernel, const Awaited& awaited) override {
        return feed().end_idleness(kernel, awaited);
    }
    bool skip_time(Kernel& kernel, std::int64_t time) override;

protected:
    /// The program is ready for another input. Returns whether a new run has begun, to give it one.
    virtual bool begin_next_input(Kernel& /*kernel*/) { return false; }
    /// For a new run in this process.
    void forget_use() { greatest_use_ = Feed::Use::none; }

    [[nodiscard]] abi::Channel& channel() const { return parts_.channel; }
    [[nodiscard]] Feed& feed() const { return parts_.feed; }
    [[nodiscard]] SharedArea& shared() const { return shared_; }
    [[nodiscard]] bool is_launcher() const { return parts_.is_launcher; }
    /// The call's use of the input; none if all runs can share it.
    Feed::Use start_up_use_by(const Call& call);

private:
    [[noreturn]] static void end_start_up(Kernel& kernel);
    void note_use(Kernel& kernel, Thread& thread, Feed::Use use);
    [[nodiscard]] abi::Schedule schedule() const;
    [[nodiscard]] bool is_starting_up() const {
        return channel().control.phase == abi::Phase::starting;
    }

    Parts parts_;
    SharedArea& shared_;
    /// There is nothing to learn from later calls once the input is used so.
    Feed::Use enough_ = parts_.channel.settings.surveys ? Feed::Use::reads : Feed::Use::opens;
    Feed::Use greatest_use_ = Feed::Use::none;
};

}  // namespace branchfuzz::runtime
