#pragma once

#include "tracer/runtime/feed/feed_area.h"
#include "tracer/runtime/feed/file_feed.h"

namespace branchfuzz::runtime {

/// A run is the first call of one function (abi/function.h). That gets the input in its arguments,
/// or else reads the input's file as any program does.
class FunctionFeed final : public Feed {
public:
    FunctionFeed(abi::Channel& channel, FeedArea::FunctionCall& call)
        : channel_(channel), settings_(channel.settings.function), call_(call) {}

    Use use_by(const Call& call) override {
        return settings_.has_data() ? Use::none : file_.use_by(call);
    }
    [[nodiscard]] bool ends_run(const Call& /*call*/) const override { return false; }
    std::optional<long> answer(Call& /*call*/) override { return std::nullopt; }

    Passage passage_at(Waypoint point, Thread& thread) override;
    void prepare_passage(Kernel& kernel, Thread& thread) override;
    void pass_input(Thread& thread) override;

    [[nodiscard]] serve::Server::Preparation preparation() const override {
        return settings_.has_data() ? serve::Server::Preparation::nothing : file_.preparation();
    }
    void note_sweep() override { file_.note_sweep(); }
    void mark() override { mark_ = call_; }
    void rewind(Kernel& /*kernel*/) override { call_ = mark_; }

private:
    abi::Channel& channel_;
    const abi::FunctionSettings& settings_;
    FeedArea::FunctionCall& call_;
    FeedArea::FunctionCall mark_;
    FileFeed file_{channel_.settings};
};

}  // namespace branchfuzz::runtime
