#pragma once

#include "tracer/runtime/feed/client_watch.h"
#include "tracer/runtime/feed/feed.h"
#include "tracer/runtime/kernel/descriptors/descriptors.h"

namespace branchfuzz::runtime {

/// The input is a file, which the program finds by any path or descriptor, its standard input
/// included. A run ends when the program does.
class FileFeed final : public Feed {
public:
    explicit FileFeed(const abi::Settings& settings) : settings_(settings) { note_sweep(); }

    Use use_by(const Call& call) override;
    [[nodiscard]] bool ends_run(const Call& /*call*/) const override { return false; }
    std::optional<long> answer(Call& /*call*/) override { return std::nullopt; }
    bool end_idleness(Kernel& kernel, const Awaited& awaited) override {
        clients_.look(kernel, awaited);
        return false;
    }
    [[nodiscard]] serve::Server::Preparation preparation() const override {
        return serve::Server::Preparation::input_file;
    }
    void note_sweep() override;

private:
    [[nodiscard]] Use use_of_descriptor(const Call& call, std::size_t index) const;
    [[nodiscard]] bool names_input(const Call& call, std::size_t index) const;
    [[nodiscard]] Use use_of_path(const Call& call, std::size_t index) const;

    const abi::Settings& settings_;
    FileIdentity input_;
    ClientWatch clients_;
};

}  // namespace branchfuzz::runtime
