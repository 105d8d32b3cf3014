#pragma once

#include "tracer/runtime/feed/feed.h"

namespace branchfuzz::runtime {

/// The program is branchfuzz-harness, which asks for each input with a call of its own
/// (abi/harness.h).
class HarnessFeed final : public Feed {
public:
    explicit HarnessFeed(abi::Channel& channel) : channel_(channel) {}

    Use use_by(const Call& call) override;
    [[nodiscard]] bool ends_run(const Call& call) const override;
    std::optional<long> answer(Call& call) override;
    [[nodiscard]] serve::Server::Preparation preparation() const override {
        return serve::Server::Preparation::nothing;
    }
    void note_sweep() override {}

private:
    abi::Channel& channel_;
};

}  // namespace branchfuzz::runtime
