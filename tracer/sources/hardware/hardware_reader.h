#pragma once

#include <memory>

#include "tracer/process/target_process.h"
#include "tracer/sources/channel_modules.h"
#include "tracer/sources/hardware/filter_plan.h"
#include "tracer/sources/hardware/follower.h"
#include "tracer/sources/hardware/trace_event.h"
#include "tracer/sources/run_decoder.h"
#include "tracer/sources/trace_reader.h"

namespace branchfuzz {

/// `pt` and `bts`: reads the event that follows the target's tasks.
///
/// An event lives as long as its server. To change one, for a larger buffer or other filters, the
/// reader ends the server and rejects the run, which is then made again.
class HardwareReader final : public TraceReader {
public:
    /// Throws an Error if the kernel has no such PMU.
    HardwareReader(perf::TraceFormat format, TargetProcess& process,
                   ChannelModules& channel_modules, ModuleSet& modules);

    void prepare(const Wants& wants) override;
    void discard() override;
    void drain() override;
    void end_start_up() override;
    void begin_run(TraceSink& sink) override;
    EdgeCounts end_run(Outcome& outcome) override;
    [[nodiscard]] bool rejects_run() const override { return rejections_ != 0; }
    void clear() override { decoder_.clear(); }
    bool replay_last_run(TraceSink& sink, const Outcome& outcome) override {
        return decoder_.replay_last_run(sink, outcome);
    }

private:
    /// Filters can only be set once a run has shown where the modules are, and only without ASLR.
    /// That run is then made again, and must have edges again.
    enum class Filtering : std::uint8_t { not_yet, on_trial, on, never };

    void attach(pid_t warden);
    std::unique_ptr<Follower> make_follower();
    void set_filters();
    void read_rings();
    void read_to_end();
    void mark_loss();
    void note_blindness(const Outcome& outcome);
    bool repair(const Outcome& outcome, bool may_retry);
    bool grow_buffer();
    bool adjust_filtering(const Outcome& outcome, const EdgeCounts& counts);

    PerfSystem& system_ = PerfSystem::current();
    Pmu pmu_;
    TargetProcess& process_;
    ChannelModules& channel_modules_;
    ModuleSet& modules_;
    RunDecoder decoder_;

    std::unique_ptr<TraceEvent> event_;
    Wants wants_;
    std::size_t trace_size_;
    bool at_lock_limit_ = false;
    /// What ran the program in the last server. Its code lies elsewhere under another.
    std::optional<abi::Execution> execution_;
    Filtering filtering_ = Filtering::never;
    FilterPlan filter_plan_;
    /// Those that the event has.
    FilterPlan::Ranges filters_;

    std::unique_ptr<Follower> follower_;
    /// The kernel has dropped some of this event's trace.
    bool has_loss_ = false;
    /// How many runs in a row have had no trace.
    int blind_runs_ = 0;
    /// How often in a row the current input has been rejected.
    int rejections_ = 0;
};

}  // namespace branchfuzz
