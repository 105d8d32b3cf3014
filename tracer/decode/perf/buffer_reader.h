#pragma once

#include <cstdint>
#include <optional>

#include "tracer/decode/perf/recording_index.h"

namespace branchfuzz::perf {

/// Reads one buffer of a recording in slices, each of one thread in one epoch.
///
/// The time in the trace is an estimate, so a slice ends only where execution comes back from the
/// kernel: a switch of thread or a new mapping cannot be anywhere else.
class BufferReader {
public:
    /// The thread whose packets these are, and the mappings that it had.
    struct Owner {
        RecordingIndex::Turn turn;
        AddressSpaces::Epoch epoch;
    };

    struct Slice {
        ByteView bytes;
        std::uint64_t file_offset = 0;
        /// Trace is missing before these bytes, which may be none.
        bool follows_loss = false;
    };

    /// Unless `tells_threads`, slices may run across the turns of threads that share their code.
    BufferReader(const TraceFile& file, const RecordingIndex& index,
                 const RecordingIndex::Buffer& buffer, bool tells_threads);

    /// Those of the next slice. `when` never goes back.
    [[nodiscard]] const Owner& owner() const { return owner_; }
    [[nodiscard]] std::uint64_t when() const { return when_; }
    [[nodiscard]] const PtClock& clock() const { return clock_; }

    /// Valid until the next call. Nothing at the end.
    std::optional<Slice> next();

private:
    bool fill();
    bool start_chunk();
    [[nodiscard]] std::uint64_t find_overlap(const RecordingIndex::Chunk& chunk) const;
    std::size_t scan();
    void find_first_time();
    bool move_to(std::uint64_t when);

    const TraceFile& file_;
    const RecordingIndex& index_;
    const RecordingIndex::Buffer& buffer_;
    bool scans_ = false;

    /// What is left of the current chunk, and the next chunk and loss.
    RecordingIndex::Chunk rest_{};
    std::size_t chunk_ = 0;
    std::size_t loss_ = 0;
    bool lost_ = false;
    /// The bytes from `used_` on have not been given yet. They end where `rest_` starts.
    Bytes block_;
    std::size_t used_ = 0;

    PtContext context_;
    PtClock clock_;
    Owner owner_;
    std::uint64_t when_ = 0;
};

}  // namespace branchfuzz::perf
