#pragma once

#include <functional>

#include "engine/mutate/random.h"
#include "tests/hardware/simulated_rings.h"
#include "tracer/decode/perf/file_format.h"
#include "tracer/encode/packet_writer.h"
#include "tracer/model/location.h"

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

/// The part of a core that writes PT or BTS for one event. It is told what the core executes.
class TraceUnit {
public:
    using Task = SimulatedRings::Task;

    static constexpr std::uint64_t kKernel = 0xffff'ffff'8100'0000;
    /// Code of which the unit is told no branches. It is outside any filter.
    static constexpr std::uint64_t kUnseenCode = 0x7fff'f000'0000;

    /// `number` counts the events.
    TraceUnit(perf::TraceFormat format, EventSettings event, SimulatedRings& rings,
              CoreFaults faults, std::uint64_t number);

    /// `may_drop` lets the faults that lose trace strike in it.
    void begin_run(bool may_drop);
    /// Ends what they have begun, in the kernel.
    void end_run();
    [[nodiscard]] std::size_t runs() const { return runs_; }

    /// An instruction of `length` bytes.
    void branch(BranchKind kind, std::uint64_t from, std::uint64_t to, unsigned length);
    void come_to(std::uint64_t address, std::uint64_t from = kKernel);
    /// By the instruction at `call`, or else by an interrupt or a fault before `pc`.
    void enter_kernel(std::optional<std::uint64_t> call = {});
    /// The next instruction, or kKernel. Straight code may be skipped with `advance_to`.
    [[nodiscard]] std::uint64_t pc() const { return pc_; }
    void advance_to(std::uint64_t address) { pc_ = pc_ != kKernel ? address : kKernel; }
    /// In the kernel: the task's trace is published.
    void leave_core();

    /// The one that is on the core.
    Task task;
    /// Stands for a reader that the buffer's interrupt wakes.
    std::function<void()> drain = [] {};
    /// The event is not turned on.
    bool is_off = false;

private:
    void write_pt(BranchKind kind, std::uint64_t to, std::uint64_t next);
    void disturb();
    [[nodiscard]] bool is_blind() const;
    [[nodiscard]] bool is_traced(std::uint64_t address) const;
    void write_bts(std::uint64_t from, std::uint64_t to);
    void commit();

    bool is_pt_;
    EventSettings event_;
    SimulatedRings& rings_;
    CoreFaults faults_;
    std::uint64_t number_;
    Random random_;
    bool records_way_in_;
    std::size_t runs_ = 0;
    std::size_t branches_in_run_ = 0;

    std::uint64_t pc_ = kKernel;
    /// How many branches are left until some are dropped, and how many of those.
    std::size_t until_drop_ = 0;
    std::size_t to_drop_ = 0;
    bool drop_is_overflow_ = false;

    encode::PacketWriter writer_;
    std::array<std::uint8_t, 4 * encode::PacketWriter::kLongestWrite> staged_{};
    std::uint8_t* out_ = staged_.data();
};

}  // namespace branchfuzz::testing
