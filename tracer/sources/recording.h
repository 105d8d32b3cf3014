#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tracer/decode/cpu_model.h"
#include "tracer/image/module_set.h"
#include "tracer/model/tracer.h"

namespace branchfuzz {

/// A trace that was recorded earlier, as the user described it.
struct RecordingSpec {
    struct Image {
        std::filesystem::path file;
        /// Where an ELF file's lowest page was loaded, or the first byte of raw code.
        RuntimeAddress address{};
    };

    /// perf.data, or raw PT.
    std::filesystem::path trace;
    std::vector<Image> images;
    std::optional<CpuModel> cpu;
    /// The folder that stands for the recording machine's root.
    std::filesystem::path symfs;
    /// Patterns that choose the covered modules of a perf.data.
    std::vector<std::string> modules;
    std::size_t threads = 1;
};

/// Plays a recording into a sink, and warns of its gaps and of the code that is missing. It is one
/// run, or several whose counts add up if one count would not fit. Throws an Error if nothing in it
/// can be decoded.
void play_recording(const RecordingSpec& spec, ModuleSet& modules, TraceSink& sink);

}  // namespace branchfuzz
