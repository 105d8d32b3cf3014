#include "engine/store/record_player.h"

#include "tracer/base/log.h"
#include "tracer/base/text.h"
#include "tracer/decode/edge_tally.h"

namespace branchfuzz {
namespace {

void give_counts(const CrashRecord& record, TraceSink& sink) {
    EdgeTally tally(sink.wants().has_arrivals());
    for (const auto& [edge, count] : record.edges) {
        const std::uint32_t slot = tally.slot_of(edge);
        tally.slots()[slot] = count;
    }
    // A trace in which a count might not fit is told as several runs.
    constexpr std::uint64_t kLongestRun = UINT32_MAX / 2;
    for (std::uint64_t run = 0; run * kLongestRun <= record.trace.branches(); ++run) {
        record.trace.play(tally, run * kLongestRun, (run + 1) * kLongestRun);
        if (!sink.on_run_end(run, record.outcome, tally.counts())) return;
        tally.clear_counts();
    }
}

}  // namespace

void play_crash_record(const fs::path& path, ModuleSet& modules, TraceSink& sink,
                       const fs::path& symfs) {
    CrashRecord record =
        read_crash_record(Spool::of_file(path), path, modules, find_same_build, symfs);
    record.outcome.input_touched = true;
    if (!record.other_ending.empty()) {
        warn(fmt::format("the traced run of {} {}, unlike the untouched program", shown(path),
                         printable(record.other_ending)));
        record.outcome.crash.location = {};
    }
    const bool wants_order = sink.wants().has_order();
    if (record.origin == CrashRecord::TraceOrigin::none && (wants_order || record.edges.empty()))
        throw Error("{} holds no trace.\nRun the crash's input with -i.", shown(path));
    if (!wants_order) {
        give_counts(record, sink);
        return;
    }
    record.trace.play(sink);
    sink.on_run_end(0, record.outcome, {});
}

}  // namespace branchfuzz
