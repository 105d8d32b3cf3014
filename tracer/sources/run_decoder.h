#pragma once

#include <optional>

#include "tracer/decode/bts_decoder.h"
#include "tracer/decode/perf/file_format.h"
#include "tracer/decode/pt_clock.h"
#include "tracer/decode/pt_counter.h"
#include "tracer/sources/long_counts.h"
#include "tracer/sources/trace_log.h"

namespace branchfuzz {

/// All that `pt`, `bts` and `soft-pt` do with the bytes of their runs, whoever produced those.
///
/// It keeps the program's start-up, which each sink may want in another form, and the current run
/// up to a size. A sink that wants order hears nothing until that size is reached or the run ends,
/// so that a run which lost trace can be abandoned and made again.
class RunDecoder {
public:
    RunDecoder(const ModuleSet& modules, perf::TraceFormat format, std::optional<CpuModel> cpu = {})
        : modules_(modules), format_(format), cpu_(cpu) {}

    /// What a server's traces hold besides branches.
    struct Extras {
        /// For their timing packets.
        std::optional<ClockRates> rates;
        /// BTS has a record wherever a thread stops.
        bool tells_stops;
    };
    /// What follows is a new server's start-up.
    void restart(const Extras& extras = {});
    void begin_run(TraceSink& sink);
    /// Marks the outcome if the trace is not whole. The counts are valid until `clear`.
    EdgeCounts end_run(Outcome& outcome);
    void clear();
    /// As Tracer::replay_last_run.
    bool replay_last_run(TraceSink& sink, const Outcome& outcome);

    /// Of a run that was counted: the CPU or the kernel dropped some of it.
    [[nodiscard]] bool has_lost_trace() const { return lost_trace_; }
    [[nodiscard]] bool can_abandon_run() const { return !ordered_; }
    void abandon_run();

    /// As a StreamDecoder's.
    void feed(ByteView bytes);
    void insert(const Event& event);
    void set_layout(const CodeLayout& layout);

private:
    std::unique_ptr<StreamDecoder> make_ordered(TraceSink& sink) const;
    template <typename Give>
    void give(Give give_to);
    void start_decoding();
    [[nodiscard]] EdgeCounts counts();
    std::size_t finish(StreamDecoder& decoder, const Outcome& outcome) const;

    const ModuleSet& modules_;
    perf::TraceFormat format_;
    std::optional<CpuModel> cpu_;
    Extras extras_{};
    TraceLog start_up_;
    TraceLog run_;
    bool run_is_kept_ = true;

    /// Null during start-up.
    TraceSink* sink_ = nullptr;
    /// Counting, which is built for the first sink that wants it, and keeps what it has learned.
    std::optional<PtCounter> pt_counter_;
    std::optional<EdgeTally> bts_tally_;
    std::optional<BtsDecoder> bts_counter_;
    LongCounts long_counts_;
    std::size_t bytes_since_sample_ = 0;
    std::unique_ptr<StreamDecoder> ordered_;
    /// Null until decoding of the run has started.
    StreamDecoder* decoder_ = nullptr;
    std::size_t start_up_gaps_ = 0;
    bool lost_trace_ = false;
};

}  // namespace branchfuzz
