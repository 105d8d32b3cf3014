#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "engine/store/input_files.h"
#include "tracer/model/tracer.h"

namespace branchfuzz {

struct CorpusCoverage {
    struct Input {
        InputFile file;
        /// Nothing if the file was skipped.
        std::optional<Outcome> outcome;
    };

    /// How often each edge was taken, over the whole of all runs.
    std::map<Edge, std::uint64_t> edges;
    std::vector<Input> inputs;
};

/// Runs each file once, in parallel with one thread for each tracer.
CorpusCoverage measure_corpus(const std::vector<InputFile>& files, std::size_t largest,
                              const std::vector<std::unique_ptr<Tracer>>& tracers,
                              Duration timeout);

/// A recording counts as one input. `play` gives it to a sink.
CorpusCoverage measure_recording(const InputFile& file,
                                 const std::function<void(TraceSink&)>& play);

}  // namespace branchfuzz
