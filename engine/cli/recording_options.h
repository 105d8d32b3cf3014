#pragma once

#include "engine/cli/arguments.h"
#include "engine/cli/outputs.h"
#include "tracer/sources/recording.h"

namespace branchfuzz {

/// The RECORDING part of a command line, which takes the place of -i and TARGET.
class RecordingOptions {
public:
    void add_to(OptionParser& parser);

    /// Nothing without --trace. `modules` are the patterns of --module, and `workers` is the text
    /// of -j. Throws an Error for a bad value, or if `names_target` too.
    [[nodiscard]] std::optional<RecordingSpec> resolve(bool names_target, const Words& modules,
                                                       const std::string& workers) const;

private:
    std::string trace_;
    Words images_;
    std::string cpu_;
    std::string symfs_;
};

/// Throws an Error if an output is one of its files.
void check_recording_is_kept(const OutputCheck& check, const RecordingSpec& recording);

}  // namespace branchfuzz
