#include "tracer/sources/local_tracer.h"

#include <fmt/format.h>

#include <deque>

#include "tracer/base/error.h"
#include "tracer/base/files.h"
#include "tracer/base/text.h"
#include "tracer/process/conversations.h"
#include "tracer/sources/compare_reader.h"
#include "tracer/sources/counter_reader.h"
#include "tracer/sources/hardware/hardware_reader.h"
#include "tracer/sources/packet_reader.h"

namespace branchfuzz {
namespace {

abi::Execution execution_of(LocalSource source) {
    if (source == LocalSource::soft) return abi::Execution::counters;
    return source == LocalSource::soft_pt ? abi::Execution::packets : abi::Execution::native;
}

class LocalTracer final : public Tracer {
public:
    LocalTracer(LocalSource source, const TargetSpec& spec, ModuleSet& modules, Placement placement)
        : source_(source),
          process_(spec, execution_of(source), placement),
          modules_(process_.channel().modules, modules) {
        modules.files().add(spec.program(), FileWatch::stamp_of(spec.program()));
        abi::Channel& channel = process_.channel();
        if (source == LocalSource::soft) {
            reader_ = std::make_unique<CounterReader>(channel.edges, modules_);
        } else if (source == LocalSource::soft_pt) {
            reader_ = std::make_unique<PacketReader>(channel.trace, modules_, modules);
        } else if (source != LocalSource::native) {
            const auto format =
                source == LocalSource::pt ? perf::TraceFormat::pt : perf::TraceFormat::bts;
            reader_ = std::make_unique<HardwareReader>(format, process_, modules_, modules);
        }
    }

    void start() override {
        if (process_.is_running()) return;
        check_files();
        process_.start(drain_, [this] { reader_->discard(); });
        check_files();
        const auto place = process_.mode() == Mode::snapshot
                               ? std::optional(process_.channel().control.snapshot_before)
                               : std::nullopt;
        if (place && snapshot_before_ && place != snapshot_before_)
            reader_->note_earlier_snapshot();
        snapshot_before_ = place;
        reader_->end_start_up();
    }

    [[nodiscard]] Description describe() const override {
        const abi::Channel& channel = process_.channel();
        const abi::Containment& granted = channel.control.containment;
        TargetProcess::ModeReport report = process_.report_mode();
        const bool restores = report.mode == Mode::snapshot;
        return {
            .kind = kind_of(source_),
            .mode = report.mode,
            .mode_reason = std::move(report.reason),
            .snapshot_place = std::string(restores ? channel.control.snapshots.place.view() : ""),
            .snapshot_before = channel.control.snapshot_before,
            .start_up_time = std::clamp<Duration>(Duration(channel.control.start_up_time), {},
                                                  process_.spec().snapshot_patience),
            .follows_child =
                !channel.settings.followed_program.empty() || channel.control.snapshots.is_in_child,
            .leaves_covered_code = channel.control.snapshots.is_in_child,
            .starts_alone = process_.starts_alone(),
            .nested_runs = channel.control.snapshots.nested_runs,
            .containment = {granted.files, granted.network, granted.signals},
            .gives_order = gives_order(),
            .has_private_input = granted.input_is_mounted,
            .heap_problem = process_.spec().checks != abi::Checks::none
                                ? process_.marker().heap_problem()
                                : ""};
    }

    void run_batch(const Batch& batch, TraceSink& sink) override {
        const Wants wants = sink.wants();
        if (wants.has_order() && !gives_order()) {
            throw Error("the tracer {} does not give branches in order.\nUse --tracer soft-pt.",
                        name_of(source_));
        }
        if (source_ == LocalSource::soft)
            process_.choose_counting(wants.has_arrivals(), wants.has_compares());
        write_conversation(batch.expected != nullptr ? *batch.expected : Conversation{},
                           process_.channel().expected);
        try {
            for (std::size_t index = 0; index < batch.inputs.size();) {
                if (!run_some(batch, index, sink)) break;
            }
        } catch (...) {
            // The server may be in the middle of a run.
            last_outcome_ = nullptr;
            process_.stop();
            throw;
        }
    }

    bool replay_last_run(TraceSink& sink) override {
        return last_outcome_ != nullptr && reader_->replay_last_run(sink, *last_outcome_);
    }

    [[nodiscard]] std::vector<Bytes> earlier_inputs() const override {
        if (history_.empty()) return {};
        return {history_.begin(), history_.end() - 1};
    }

    void restart() override { process_.stop(); }

    void watch_block(std::uint32_t number) override {
        process_.stop();
        process_.channel().settings.watched_block = number;
    }

    void give_up_snapshots(const std::string& reason) override {
        process_.give_up_snapshots(reason);
    }

    [[nodiscard]] std::vector<std::string> modules_seen() const override {
        return modules_.names();
    }

private:
    using Time = std::chrono::steady_clock;

    /// Runs the input at `index`, and perhaps more, and moves `index` past them. Returns whether
    /// the sink wants the rest.
    bool run_some(const Batch& batch, std::size_t& index, TraceSink& sink) {
        const Wants wants = sink.wants();
        reader_->prepare(wants);
        start();
        reader_->begin_run(sink);
        // Start-up is put into the counters before a run, so such a sink gets one run at a time.
        const std::span<const ByteView> inputs =
            batch.inputs.subspan(index, wants.has_start_up() ? 1 : std::dynamic_extent);
        Outcome outcome =
            process_.run(inputs, batch.timeout, drain_,
                         batch.schedules.subspan(batch.schedules.empty() ? 0 : index));
        if (outcome.kind == Outcome::Kind::refused && process_.uses_native_cpu()) {
            process_.give_up_snapshots(printable(first_sentence(outcome.refusal)));
            return true;
        }
        if (outcome.kind != Outcome::Kind::exited || source_ == LocalSource::native ||
            Time::now() >= next_file_check_)
            check_files();
        if (process_.mode() == Mode::persistent)
            remember(inputs.first(process_.earlier_runs() + 1));
        bool goes_on = true;
        for (std::size_t i = 0; goes_on && i < process_.earlier_runs(); ++i) {
            const TargetProcess::EarlierRun earlier = process_.earlier_run(i);
            goes_on = sink.on_run_end(index++, earlier.outcome, reader_->name(earlier.counters));
        }
        if (outcome.kind == Outcome::Kind::crashed) locate(outcome.crash);
        outcome.stop = modules_.locate(process_.channel().control.run.stop);
        const EdgeCounts counts = reader_->end_run(outcome);
        if (reader_->rejects_run() || process_.channel().control.run.is_void) return goes_on;
        process_.drop_input();
        if (wants.has_compares())
            sink.on_compares(
                read_compares(process_.channel().edges, process_.channel().compares, counts.edges));
        last_outcome_ = &outcome;
        goes_on = goes_on && sink.on_run_end(index++, outcome, counts);
        last_outcome_ = nullptr;
        reader_->clear();
        return goes_on;
    }

    void check_files() {
        const TargetSpec& spec = process_.spec();
        const bool may_write = !spec.sandbox || !spec.writable_paths.empty();
        modules_.check_files(may_write ? process_.channel().settings.launch_time : INT64_MAX);
        next_file_check_ = Time::now() + std::chrono::milliseconds(250);
    }

    [[nodiscard]] bool gives_order() const {
        return source_ != LocalSource::soft && source_ != LocalSource::native;
    }

    /// Keeps the inputs of the persistent process that has just run these.
    void remember(std::span<const ByteView> inputs) {
        for (const ByteView input : inputs) history_.emplace_back(input.begin(), input.end());
        const std::size_t kept = process_.channel().control.run.runs_before + 1;
        while (history_.size() > kept) history_.pop_front();
    }

    void locate(Crash& crash) {
        const abi::CrashReport& report = process_.crash_report();
        crash.location = modules_.locate(report.place);
        crash.files = modules_.files(report.loaded);
        for (const abi::Place caller : report.callers) {
            const Location location = modules_.locate(caller);
            if (!location.is_outside()) crash.callers.push_back(location);
        }
        const abi::RunReport& run = process_.channel().control.run;
        if (&report == &run.crash || !run.crashed) return;
        const bool is_in_callee = !crash.memory.callee.empty() || report.place.module == 0;
        if (is_in_callee ? run.crash.callers[0] != report.callers[0]
                         : run.crash.place != report.place)
            crash.memory.later_crash = modules_.locate(
                run.crash.place.module != 0 ? run.crash.place : run.crash.callers[0]);
    }

    LocalSource source_;
    TargetProcess process_;
    ChannelModules modules_;
    std::unique_ptr<TraceReader> reader_ = std::make_unique<TraceReader>();
    TargetProcess::Drain drain_ = [this] { reader_->drain(); };
    /// Set while a sink hears of it.
    const Outcome* last_outcome_ = nullptr;
    std::deque<Bytes> history_;
    /// As at the last start, if that was for a snapshot.
    std::optional<std::uint32_t> snapshot_before_;
    Time::time_point next_file_check_;
};

}  // namespace

TracerKind kind_of(LocalSource source) {
    switch (source) {
        case LocalSource::soft: return TracerKind::soft;
        case LocalSource::soft_pt: return TracerKind::soft_pt;
        case LocalSource::pt: return TracerKind::pt;
        case LocalSource::bts: return TracerKind::bts;
        case LocalSource::native: break;
    }
    return TracerKind::native;
}

std::unique_ptr<Tracer> make_local_tracer(LocalSource source, const TargetSpec& spec,
                                          ModuleSet& modules, Placement placement) {
    return std::make_unique<LocalTracer>(source, spec, modules, placement);
}

}  // namespace branchfuzz
