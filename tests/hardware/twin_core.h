#pragma once

#include <map>
#include <set>

#include "tests/hardware/trace_unit.h"
#include "tracer/sources/local_tracer.h"

namespace branchfuzz::testing {

/// Feeds a TraceUnit for a target under the native supervisor, which no second tracer can step.
///
/// The branches come from a twin of the target, which runs under `soft-pt` with every module
/// covered. Modules get addresses of their own, and all of a run's tasks are threads of one
/// process.
class TwinCore final : private TraceSink {
public:
    TwinCore(TraceUnit& unit, SimulatedRings& rings, bool is_anchored, std::string overlay)
        : unit_(unit), rings_(rings), is_anchored_(is_anchored), overlay_(std::move(overlay)) {}

    void start_up(TargetSpec spec, bool forks, const std::function<void()>& drain);
    void run(ByteView input, Duration timeout, const std::function<void()>& drain);

private:
    using Task = SimulatedRings::Task;

    [[nodiscard]] Wants wants() const override {
        return Wants::order(starting_ ? Wants::StartUp::included : Wants::StartUp::left_out);
    }
    void on_branches(std::span<const Branch> branches) override;
    void on_event(const Event& event) override;
    bool on_run_end(std::size_t index, const Outcome& outcome, const EdgeCounts& counts) override;

    void enter_kernel(bool is_interrupt);
    std::uint64_t address_of(Location location);

    TraceUnit& unit_;
    SimulatedRings& rings_;
    bool is_anchored_;
    std::string overlay_;
    std::uint64_t first_base_ = 0x7f00'0000'0000;

    ModuleSet modules_;
    std::unique_ptr<Tracer> twin_;
    bool forks_ = false;
    bool starting_ = false;

    /// The twin's threads in this run, and the modules that its process has mapped.
    std::map<std::uint32_t, Task> tasks_;
    std::size_t switches_ = 0;
    std::set<ModuleId> mapped_;
    std::set<ModuleId> mapped_in_start_up_;
    std::uint32_t next_id_ = 1000;
    Task held_;
    /// Where the twin has last come to.
    Location pc_;
};

}  // namespace branchfuzz::testing
