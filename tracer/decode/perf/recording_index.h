#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tracer/decode/cpu_model.h"
#include "tracer/decode/perf/address_spaces.h"
#include "tracer/decode/perf/file_format.h"
#include "tracer/decode/perf/trace_file.h"
#include "tracer/decode/pt_clock.h"

namespace branchfuzz::perf {

/// All that a recording holds but the trace itself, and where that is.
///
/// Each `when` is perf's time if the recording `is_timed`, and else an offset into the file.
struct RecordingIndex {
    struct Chunk {
        std::uint64_t file_offset;
        std::uint64_t size;
        /// In its buffer's stream.
        std::uint64_t position;
    };

    struct Turn {
        std::uint64_t when = 0;
        std::uint32_t pid = 0;
        /// 0 if the recording names no thread.
        std::uint32_t tid = 0;
    };

    /// The trace of one CPU, or of one thread.
    struct Buffer {
        std::vector<Chunk> chunks;
        /// Which thread it traced from when on. Never empty.
        std::vector<Turn> turns;
        /// The positions where the kernel dropped trace, in order.
        std::vector<std::uint64_t> losses;
    };

    struct File {
        std::string path;
        /// In hexadecimal; empty if not recorded.
        std::string build_id;
    };

    bool is_raw = false;
    TraceFormat format = TraceFormat::pt;
    /// The trace's time stamps can be compared with those of the records.
    bool is_timed = false;
    /// Chunks are the last contents of a ring, and may overlap.
    bool is_snapshot = false;
    /// Threads take turns in a buffer, and nothing tells where.
    bool mixes_threads = false;
    ClockRates rates;
    std::optional<CpuModel> cpu;
    std::vector<Buffer> buffers;
    AddressSpaces spaces;
    /// File number `n` of `spaces` is `files[n - 1]`.
    std::vector<File> files;
    /// The offsets at which the file is cut or broken, and where perf lost records.
    std::vector<std::uint64_t> damage;
    std::vector<std::uint64_t> lost_records;
};

/// Reads a perf.data, in either form; any other file is raw PT. It goes on after a broken record
/// at the next chunk of trace. Throws an Error if there is no trace at all.
///
/// Limits: 4,096 events, 65,536 buffers, and 16 MiB of build ids. The index takes about 24 bytes
/// for each chunk and switch.
RecordingIndex read_recording_index(TraceFile& file);

}  // namespace branchfuzz::perf
