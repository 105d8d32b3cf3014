#include "tracer/sources/hardware/hardware_reader.h"

#include <fmt/format.h>

#include <mutex>
#include <set>

#include "tracer/base/error.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

using RecordKind = perf::KernelRecord::Kind;
using perf::TraceFormat;

constexpr std::size_t kFirstPtSize = 4 << 20;
constexpr std::size_t kFirstBtsSize = 16 << 20;
constexpr std::size_t kLargestSize = 1 << 30;
constexpr int kMostRejections = 8;
/// After a loss that comes by chance: the CPU was short of bandwidth, or a hypervisor took it.
constexpr int kMostRetries = 2;

/// Every worker would say the same.
void warn_once(const std::string& message) {
    static std::mutex mutex;
    static std::set<std::string> said;
    const std::scoped_lock held(mutex);
    if (said.insert(message).second) warn(message);
}

}  // namespace

HardwareReader::HardwareReader(TraceFormat format, TargetProcess& process,
                               ChannelModules& channel_modules, ModuleSet& modules)
    : pmu_(Pmu::find(system_, format)),
      process_(process),
      code_(system_, process.channel(), channel_modules, modules),
      decoder_(modules, format, pmu_.cpu),
      trace_size_(format == TraceFormat::pt ? kFirstPtSize : kFirstBtsSize),
      filtering_(pmu_.filters != 0 && process.spec().repeatable ? Filtering::not_yet
                                                                : Filtering::never) {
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
    splicer_.lose_context();
    code_.forget_processes();
    starting_ = true;
    has_loss_ = false;
    held_pid_ = tid_ = 0;
    layout_.reset();
    process_.channel().trace.sideband_tail = process_.channel().trace.sideband_head.load();
}

void HardwareReader::attach(pid_t warden) {
    // A worker has one event for its runs and one for its findings, and a command has one more.
    const std::size_t share = lockable_memory(system_) / ((2 * process_.workers()) + 1);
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
    const bool filters = filtering_ == Filtering::on_trial || filtering_ == Filtering::on;
    filters_set_ = filters ? code_.filter_count() : 0;
    if (filters && (filters_set_ > pmu_.filters ||
                    system_.set_filter(event_->descriptor(), code_.filter_text()) != 0)) {
        filtering_ = Filtering::never;
        filters_set_ = 0;
    }
    decoder_.restart(wants_.has_time() ? std::optional(event_->clock_rates(pmu_.rates))
                                       : std::nullopt);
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
    read_rings();
    starting_ = false;
}

void HardwareReader::begin_run(TraceSink& sink) {
    if (!process_.forks()) code_.forget_processes();
    tid_ = 0;
    has_trace_ = false;
    layout_.reset();
    decoder_.begin_run(sink);
}

EdgeCounts HardwareReader::end_run(Outcome& outcome) {
    abi::Channel& channel = process_.channel();
    system_.on_run(event_->descriptor(), {channel.input(), channel.control.input_ends[0]},
                   Duration(channel.control.timeout), [this] { read_rings(); });
    read_rings();
    take_signals(UINT64_MAX);
    if (channel.control.threads_mixed) {
        warn_once(
            "the supervisor may not call perf_event_open, so threads cannot be told apart.\n"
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
    blind_runs_ = has_trace_ ? 0 : blind_runs_ + (outcome.was_killed() ? 0 : 1);
    if (has_trace_) return;
    if (filters_set_ != 0) filtering_ = Filtering::never;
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
    const bool misses_module = filters_set_ != 0 && code_.filter_count() != filters_set_;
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
    } else if (code_.filter_count() > pmu_.filters) {
        filtering_ = Filtering::never;
        return false;
    } else if (has_edges && outcome.kind == Outcome::Kind::exited) {
        filtering_ = Filtering::on_trial;
    } else {
        return false;
    }
    process_.stop();
    return true;
}

void HardwareReader::read_rings() {
    if (event_) event_->drain(std::bind_front(&HardwareReader::take, this));
}

void HardwareReader::take(const perf::KernelRecord& record, std::array<ByteView, 2> trace) {
    if (record.kind == RecordKind::fork && record.parent == held_pid_)
        code_.forget_processes(held_pid_);
    code_.take(record);
    if (record.kind == RecordKind::exec && starting_) held_pid_ = record.pid;
    if (record.kind == RecordKind::lost) mark_loss();
    if (record.kind != RecordKind::trace) return;

    take_signals(record.time);
    // The held program only forks, but its packets are the context of the next.
    const bool is_wanted = starting_ || record.pid != held_pid_;
    const CodeLayout& layout = code_.layout_of(record.pid);
    if (record.tid != tid_ || layout != layout_) {
        splicer_.cut();
        if (is_wanted && record.tid != tid_) decoder_.insert({Event::Kind::thread, {}, record.tid});
        if (is_wanted) decoder_.set_layout(layout);
        tid_ = record.tid;
        layout_ = layout;
    }
    const auto output = [&](ByteView bytes) {
        if (is_wanted) decoder_.feed(bytes);
        has_trace_ = has_trace_ || (is_wanted && !bytes.empty());
    };
    for (const ByteView part : trace)
        pmu_.format == TraceFormat::pt ? splicer_.feed(part, output) : output(part);
    if (record.truncated || record.partial) mark_loss();
}

/// A thread leaves the core to wait for the supervisor, so a signal falls between two records.
void HardwareReader::take_signals(std::uint64_t until) {
    abi::TraceRing& ring = process_.channel().trace;
    for (std::size_t i = 0; i < ring.sideband.size() && ring.sideband_tail < ring.sideband_head;
         ++i) {
        const abi::Sideband signal = ring.sideband[ring.sideband_tail % ring.sideband.size()];
        if (signal.position > until) return;
        ++ring.sideband_tail;
        splicer_.cut();
        decoder_.insert({Event::Kind::signal, {}, signal.id});
    }
}

void HardwareReader::mark_loss() {
    has_loss_ = true;
    splicer_.lose_context();
    decoder_.insert({Event::Kind::gap});
}

}  // namespace branchfuzz
