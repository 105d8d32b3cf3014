#include "tracer/sources/hardware/hardware_reader.h"

#include <fmt/format.h>

#include <mutex>
#include <set>

#include "tracer/base/error.h"
#include "tracer/base/log.h"
#include "tracer/sources/hardware/door_formats.h"
#include "tracer/sources/hardware/task_follower.h"

namespace branchfuzz {
namespace {

using perf::TraceFormat;

constexpr std::size_t kFirstPtSize = 4 << 20;
constexpr std::size_t kFirstBtsSize = 16 << 20;
constexpr std::size_t kLargestSize = 1 << 30;
constexpr int kMostRejections = 8;
/// After a loss that comes by chance: the CPU was short of bandwidth, or a hypervisor took it.
constexpr int kMostRetries = 2;

}  // namespace

HardwareReader::HardwareReader(TraceFormat format, TargetProcess& process,
                               ChannelModules& channel_modules, ModuleSet& modules)
    : pmu_(Pmu::find(system_, format)),
      process_(process),
      channel_modules_(channel_modules),
      modules_(modules),
      decoder_(modules, format, pmu_.cpu),
      trace_size_(format == TraceFormat::pt ? kFirstPtSize : kFirstBtsSize) {
    if (format == TraceFormat::pt && !quirks_of(pmu_.cpu).known) {
        warn_once(
            fmt::format("CPU model {}/{} is newer than our table of PT errata, so only those "
                        "that all models have are handled",
                        pmu_.cpu.family, pmu_.cpu.model));
    }
    process.trace_by_hardware([this](pid_t warden) { attach(warden); });
}

void HardwareReader::prepare(const Wants& wants) {
    if (wants.has_time() != wants_.has_time()) process_.stop();
    wants_ = wants;
}

void HardwareReader::discard() {
    event_.reset();
    has_loss_ = false;
}

void HardwareReader::attach(pid_t warden) {
    const std::size_t share = share_of_locked_memory(system_, process_.workers());
    event_ = std::make_unique<TraceEvent>(
        system_, pmu_,
        TraceEvent::Request{warden, process_.core(), wants_.has_time(), trace_size_, share});
    at_lock_limit_ = at_lock_limit_ || event_->is_at_lock_limit();
    if (event_->trace_size() < trace_size_) {
        trace_size_ = event_->trace_size();
        warn_once(fmt::format(
            "the trace buffer has only {} KiB, for lack of {}", trace_size_ >> 10,
            at_lock_limit_ ? "locked memory.\nIf traces are lost, raise `ulimit -l`." : "memory"));
    }
    const abi::Execution execution = process_.channel().settings.execution;
    const bool is_direct = execution == abi::Execution::direct;
    if (std::exchange(execution_, execution) != execution) {
        filtering_ =
            pmu_.filters != 0 && process_.spec().repeatable ? Filtering::not_yet : Filtering::never;
        filter_plan_ = {};
        if (is_direct) filter_plan_.require(abi::door::kStart, abi::door::kSize);
    }
    set_filters();
    follower_ = make_follower();
    decoder_.restart(
        {.rates = wants_.has_time() ? std::optional(event_->clock_rates(pmu_.rates)) : std::nullopt,
         .tells_stops = is_direct});
    system_.on_attach(event_->descriptor(), process_.channel());
}

std::unique_ptr<Follower> HardwareReader::make_follower() {
    abi::Channel& channel = process_.channel();
    if (execution_ == abi::Execution::direct) {
        return make_door_follower(pmu_.format, channel, {channel, channel_modules_, filter_plan_},
                                  decoder_);
    }
    return std::make_unique<TaskFollower>(
        pmu_.format, channel, LiveCode(system_, channel, channel_modules_, modules_, filter_plan_),
        decoder_);
}

void HardwareReader::set_filters() {
    filters_.clear();
    if (filtering_ != Filtering::on_trial && filtering_ != Filtering::on) return;
    filters_ = filter_plan_.fit(pmu_.filters);
    if (system_.set_filter(event_->descriptor(), FilterPlan::text_of(filters_)) == 0) return;
    filtering_ = Filtering::never;
    filters_.clear();
}

void HardwareReader::drain() {
    // The target may be waiting for this core.
    const std::int64_t start = abi::now();
    read_rings();
    process_.channel().control.run.excused += abi::now() - start;
}

void HardwareReader::end_start_up() {
    system_.on_start_up(event_->descriptor(), process_.spec(), process_.forks(),
                        [this] { read_rings(); });
    read_to_end();
    follower_->end_start_up();
}

void HardwareReader::begin_run(TraceSink& sink) {
    follower_->begin_run();
    decoder_.begin_run(sink);
}

EdgeCounts HardwareReader::end_run(Outcome& outcome) {
    abi::Channel& channel = process_.channel();
    system_.on_run(event_->descriptor(), {channel.input(), channel.control.input_ends[0]},
                   Duration(channel.control.timeout), [this] { read_rings(); });
    read_to_end();
    follower_->end_run();
    if (channel.control.threads_mixed) {
        warn_once(
            "perf_event_open fails in the target, so its tasks cannot be told apart.\n"
            "Lower kernel.perf_event_paranoid, in place of giving branchfuzz a capability.");
    }

    note_blindness(outcome);

    // A campaign keeps a crash's first run, which may be its only one.
    const bool may_reject = decoder_.can_abandon_run() && rejections_ < kMostRejections &&
                            (outcome.kind == Outcome::Kind::exited || wants_.has_start_up());
    const int rejections = std::exchange(rejections_, 0);
    const bool may_retry = rejections < kMostRetries;
    if (!repair(outcome, may_retry) || !may_reject) {
        const EdgeCounts counts = decoder_.end_run(outcome);
        if (!may_reject || wants_.has_order() || has_loss_) return counts;
        if (!(decoder_.has_lost_trace() && may_retry) && !adjust_filtering(outcome, counts))
            return counts;
    }
    decoder_.abandon_run();
    rejections_ = rejections + 1;
    return {};
}

/// A run with no trace has lost it. With filters it may also have run no covered code, so those are
/// given up for a program that has such runs.
void HardwareReader::note_blindness(const Outcome& outcome) {
    constexpr int kMostBlindRuns = 2 * (kMostRetries + 1);
    const bool has_trace = follower_->has_trace();
    blind_runs_ = has_trace ? 0 : blind_runs_ + (outcome.was_killed() ? 0 : 1);
    if (has_trace) return;
    if (!filters_.empty()) filtering_ = Filtering::never;
    mark_loss();
    if (blind_runs_ < kMostBlindRuns) return;
    decoder_.abandon_run();
    throw Error(
        "{} has given no trace for {} runs in a row, each with a new event.\nA hypervisor or a "
        "debugger may have taken the hardware. Use --tracer soft.",
        pmu_.name(), std::exchange(blind_runs_, 0));
}

/// If the event has missed some of the run, ends the server: a new event starts with a PSB. Returns
/// whether the next may do better.
bool HardwareReader::repair(const Outcome& outcome, bool may_retry) {
    const bool misses_module = !filters_.empty() && !filter_plan_.is_held_by(filters_);
    if (misses_module || event_->has_filled()) mark_loss();
    if (!has_loss_) return false;
    process_.stop();
    if (!event_->has_filled()) return misses_module || may_retry;
    // No buffer is large enough for a program that hangs.
    return (outcome.kind != Outcome::Kind::timed_out || wants_.has_order()) && grow_buffer();
}

bool HardwareReader::grow_buffer() {
    if (at_lock_limit_ || trace_size_ >= kLargestSize) return false;
    trace_size_ = std::min(4 * trace_size_, kLargestSize);
    return true;
}

/// Returns whether the run is to be made again.
bool HardwareReader::adjust_filtering(const Outcome& outcome, const EdgeCounts& counts) {
    if (filtering_ == Filtering::on || filtering_ == Filtering::never) return false;
    const bool has_edges = std::ranges::any_of(counts.counts, std::identity());
    if (filtering_ == Filtering::on_trial) {
        filtering_ = has_edges ? Filtering::on : Filtering::never;
        if (has_edges) return false;
    } else if (has_edges && outcome.kind == Outcome::Kind::exited) {
        filtering_ = Filtering::on_trial;
    } else {
        return false;
    }
    process_.stop();
    return true;
}

void HardwareReader::read_rings() {
    if (!event_) return;
    event_->drain([this](const perf::KernelRecord& record, std::array<ByteView, 2> trace) {
        follower_->take(record, trace);
        if (record.kind == perf::KernelRecord::Kind::lost || record.truncated || record.partial)
            mark_loss();
    });
}

/// A process that is reused may still be on its core, when it has said that it is done.
void HardwareReader::read_to_end() {
    if (execution_ == abi::Execution::direct) system_.visit_core(process_.core());
    read_rings();
}

void HardwareReader::mark_loss() {
    has_loss_ = true;
    follower_->lose_track();
    decoder_.insert({Event::Kind::gap});
}

}  // namespace branchfuzz
