#pragma once

#include <functional>
#include <map>
#include <set>

#include "engine/mutate/random.h"
#include "tests/hardware/simulated_rings.h"
#include "tracer/decode/perf/file_format.h"
#include "tracer/encode/packet_writer.h"
#include "tracer/sources/local_tracer.h"

namespace branchfuzz::testing {

/// What goes wrong while a simulated core traces. Each rate is "one in so many", and 0 is never.
struct CoreFaults {
    /// Of branches.
    unsigned interrupts = 0;
    /// Of runs: PT drops packets and writes OVF; a hypervisor takes the CPU for a while.
    unsigned overflows = 0;
    unsigned partial_records = 0;
    /// Nobody drains the buffer during a run.
    bool reader_sleeps = false;
    bool filters_match_nothing = false;
    bool traces_nothing = false;
    /// So many events, counted from the first, trace only the first branches of a run once they
    /// have traced `runs_with_sight` runs.
    std::size_t dimming_events = 0;
    std::size_t runs_with_sight = 0;
    /// Files below this folder are named without it, as some kernels do on an overlay mount.
    std::string overlay;
};

/// What the kernel keeps with an event.
struct EventSettings {
    perf_event_attr attribute;
    /// Starts and sizes.
    std::vector<std::pair<std::uint64_t, std::uint64_t>> filters{};
    /// Its task has an event that is not inherited, so the two never swap with a child's.
    bool is_anchored = false;
};

/// Writes the PT or BTS that a core would for a target's runs.
///
/// The branches come from a twin of the target, which runs under `soft-pt` with every module
/// covered. Modules get addresses of their own, and all of a run's tasks are threads of one
/// process.
class SimulatedCore final : private TraceSink {
public:
    SimulatedCore(perf::TraceFormat format, EventSettings event, SimulatedRings& rings,
                  CoreFaults faults, std::uint64_t number);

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

    void take(const Branch& branch);
    void write_pt(const Branch& branch);
    void disturb();
    void come_to(Location location, std::uint64_t from);
    void enter_kernel(bool is_interrupt);
    void leave_core(std::uint64_t flags = 0);
    std::uint64_t address_of(Location location);
    [[nodiscard]] bool is_blind() const;
    bool is_traced(Location location);
    void write_bts(std::uint64_t from, std::uint64_t to);
    void commit();

    bool is_pt_;
    EventSettings event_;
    SimulatedRings& rings_;
    CoreFaults faults_;
    std::uint64_t number_;
    Random random_;
    std::uint64_t first_base_ = 0x7f00'0000'0000;
    bool records_way_in_;
    std::size_t runs_ = 0;
    std::size_t branches_in_run_ = 0;

    ModuleSet modules_;
    std::unique_ptr<Tracer> twin_;
    bool forks_ = false;
    bool starting_ = false;
    const std::function<void()>* drain_ = nullptr;

    /// The twin's threads in this run, and the modules that its process has mapped.
    std::map<std::uint32_t, Task> tasks_;
    std::size_t switches_ = 0;
    std::set<ModuleId> mapped_;
    std::set<ModuleId> mapped_in_start_up_;
    std::uint32_t next_id_ = 1000;
    Task held_;
    Task task_;
    /// The next instruction. Outside in the kernel, and in code that the twin does not see.
    Location pc_;
    bool in_kernel_ = true;
    /// How many branches are left until some are dropped, and how many of those.
    std::size_t until_drop_ = 0;
    std::size_t to_drop_ = 0;
    bool drop_is_overflow_ = false;

    encode::PacketWriter writer_;
    std::array<std::uint8_t, 4 * encode::PacketWriter::kLongestWrite> staged_{};
    std::uint8_t* out_ = staged_.data();
};

}  // namespace branchfuzz::testing
