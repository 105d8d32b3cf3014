#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/feedback/edge_table.h"
#include "engine/store/input_files.h"
#include "tracer/model/tracer.h"

namespace branchfuzz {

struct EdgeHit {
    EdgeIndex edge;
    std::uint64_t count;
};

/// What one input did, start-up included. It is valid while it is being read.
struct Run {
    /// The input's position in its corpus.
    std::uint32_t input;
    const InputFile& file;
    const Outcome& outcome;
    /// In no order.
    std::span<const EdgeHit> hits;
    /// All that the corpus has taken so far. They keep their indices.
    std::span<const Edge> edges;
    /// It may have ended as it did only because the machine was short of time or memory.
    bool is_doubtful = false;
};

/// Is given one run at a time, in no order. Nothing else keeps a run's edges, so that memory does
/// not grow with them.
using RunReader = std::function<void(const Run&)>;

struct InputResult {
    /// Such as "exited with status 1" or "skipped".
    [[nodiscard]] std::string describe_outcome() const;

    InputFile file;
    /// Nothing if the file was skipped.
    std::optional<Outcome> outcome;
    /// The first input with the same content, unless that is this one.
    std::optional<std::uint32_t> duplicate_of;
    /// A plain recording does not tell how its run ended.
    bool is_end_known = true;
    /// Of the input that was run.
    std::uint64_t hash = 0;
};

/// Sets `duplicate_of`.
void mark_duplicates(std::vector<InputResult>& results);

/// Whether runs count their arrivals too: see Wants.
enum class Arrivals : std::uint8_t { without, with };

/// Copies of one target, which run a corpus in parallel.
struct CorpusRunner {
    /// Runs each file once, and shows the progress.
    [[nodiscard]] std::vector<InputResult> run(const std::vector<InputFile>& files,
                                               Arrivals arrivals, const RunReader& reader) const;

    std::vector<std::unique_ptr<Tracer>> tracers;
    std::size_t largest_input = 0;
    Duration timeout{};
};

/// A recording is a corpus of one input, with one run. `play` gives it to a sink.
std::vector<InputResult> read_recording(const InputFile& file,
                                        const std::function<void(TraceSink&)>& play,
                                        Arrivals arrivals, const RunReader& reader);

}  // namespace branchfuzz
