#pragma once

#include "tracer/runtime/feed/feed.h"
#include "tracer/runtime/feed/feed_area.h"

namespace branchfuzz::runtime {

/// The input is messages, which we send on a socket that the program listens on or connects to.
///
/// We act only when the whole target stands still. Each of our steps is then carried out at the
/// next attempt of some blocked call, so that a snapshot can be taken there as before any other. A
/// run starts at the first step, in whichever process has the connection. It ends when the dialogue
/// does, and every process then exits with status 0.
class SocketFeed final : public Feed {
public:
    SocketFeed(abi::Channel& channel, FeedArea& shared)
        : channel_(channel), shared_(shared), standstill_(shared.standstill) {}

    Use use_by(const Call& call) override;
    [[nodiscard]] bool ends_run(const Call& /*call*/) const override { return now_.is_over; }
    std::optional<long> answer(Call& call) override;
    bool end_idleness(Kernel& kernel, const Awaited& awaited) override;

    [[nodiscard]] serve::Server::Preparation preparation() const override {
        return serve::Server::Preparation::nothing;
    }
    void note_sweep() override {}
    void mark() override;
    void rewind(Kernel& kernel) override;

    [[nodiscard]] bool follows_children() const override { return true; }
    bool has_the_floor(Kernel& kernel) override { return standstill_.are_others_idle(kernel); }
    void leave_others_behind() override { standstill_.begin_era(); }

    std::optional<std::size_t> prefix_used(const Call& call) override;
    [[nodiscard]] bool can_go_on() const override { return input().is_framed(); }

private:
    [[nodiscard]] abi::Messages input() const {
        return abi::Messages(serve::Server::input_of(channel_));
    }
    Standstill::Report report(Kernel& kernel, const Awaited& awaited);
    int find_listener(Kernel& kernel, const Awaited& awaited);
    void reach(Kernel& kernel, const Standstill::Report& all);
    void wait_for_opening(Kernel& kernel, std::int64_t deadline);
    void converse(Kernel& kernel, const Standstill::Report& all);
    void end(Kernel& kernel);

    abi::Channel& channel_;
    FeedArea& shared_;
    FeedArea::Progress& now_ = shared_.progress;
    Standstill standstill_;
    /// This process's descriptor of the endpoint, when it last looked; else -1.
    int listener_ = -1;
    /// Something waited to be read when the last step was chosen.
    bool had_unread_ = false;

    FeedArea::Progress mark_;
    std::uint32_t logged_at_mark_ = 0;
};

}  // namespace branchfuzz::runtime
