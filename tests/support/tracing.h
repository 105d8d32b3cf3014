#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "tests/support/process.h"
#include "tracer/sources/local_tracer.h"

namespace branchfuzz::testing {

/// Counts by `FROM TO`.
using EdgeMap = std::map<std::string, std::uint64_t>;

TargetSpec spec_for(const Words& command, Mode mode = Mode::automatic);

/// Keeps all that a tracer says about its last run.
class Recorder final : public TraceSink {
public:
    /// If `ordered`, the edges are counted from the branches.
    Recorder(const ModuleSet& modules, bool ordered,
             Wants::StartUp start_up = Wants::StartUp::included)
        : modules_(modules), ordered_(ordered), start_up_(start_up) {}

    Recorder& run(Tracer& tracer, std::string_view input,
                  Duration timeout = std::chrono::seconds(60));

    [[nodiscard]] Wants wants() const override {
        return (ordered_ ? Wants::order : Wants::counts)(start_up_);
    }
    void on_branches(std::span<const Branch> chunk) override;
    void on_event(const Event& event) override { events.push_back(event); }
    bool on_run_end(std::size_t index, const Outcome& ended, const EdgeCounts& counts) override;

    /// A line for each branch.
    [[nodiscard]] std::string history() const;

    Outcome outcome;
    EdgeMap edges;
    std::vector<Branch> branches;
    std::vector<Event> events;

private:
    const ModuleSet& modules_;
    bool ordered_;
    Wants::StartUp start_up_;
};

/// Empty if the maps are equal; else the first few differences.
std::string differences(const EdgeMap& first, const EdgeMap& second);

}  // namespace branchfuzz::testing
