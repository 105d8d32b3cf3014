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

/// Keeps all that a tracer says about its last run, start-up included.
class Recorder final : public TraceSink {
public:
    /// If `ordered`, the edges are counted from the branches.
    Recorder(const ModuleSet& modules, bool ordered) : modules_(modules), ordered_(ordered) {}

    Recorder& run(Tracer& tracer, std::string_view input,
                  Duration timeout = std::chrono::seconds(60));

    [[nodiscard]] Wants wants() const override {
        return (ordered_ ? Wants::order : Wants::counts)(Wants::StartUp::included);
    }
    void on_branches(std::span<const Branch> chunk) override;
    void on_event(const Event& event) override { events.push_back(event); }
    bool on_run_end(std::size_t index, const Outcome& ended, const EdgeCounts& counts) override;

    Outcome outcome;
    EdgeMap edges;
    std::vector<Branch> branches;
    std::vector<Event> events;

private:
    const ModuleSet& modules_;
    bool ordered_;
};

/// Empty if the maps are equal; else the first few differences.
std::string differences(const EdgeMap& first, const EdgeMap& second);

}  // namespace branchfuzz::testing
