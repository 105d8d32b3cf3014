#pragma once

#include <map>
#include <string>

#include "engine/cli/corpus_runs.h"
#include "engine/cli/recording_options.h"
#include "engine/cli/target_options.h"
#include "engine/coverage/threshold.h"

namespace branchfuzz {

/// The command line of `cov`.
struct CovOptions {
    /// Returns false if it has printed the help. Throws an Error for options that do not go
    /// together.
    bool parse(const Words& words);

    std::string inputs;
    std::string against;
    std::string reaches;
    std::string baseline;
    std::optional<Threshold> fail_under;
    std::string format = "text";
    std::string output;
    bool per_input = false;
    std::size_t top = 10;
    std::map<std::string, std::string> renames;
    CorpusRunOptions runs;
    TargetOptions target;
    RecordingOptions recording;
};

}  // namespace branchfuzz
