#pragma once

#include "engine/cli/target_options.h"
#include "engine/crash/code_guide.h"
#include "engine/store/input_files.h"
#include "tracer/sources/recording.h"

namespace branchfuzz {

/// Makes records of what `replay` is given, with one set of modules for all of them.
class ReplaySources {
public:
    /// `campaign` is a path in the campaign whose target stands in for an empty `command`.
    ReplaySources(const TargetOptions& options, Words command, fs::path campaign, bool timing)
        : options_(options),
          command_(std::move(command)),
          campaign_(std::move(campaign)),
          timing_(timing) {}

    [[nodiscard]] CodeGuide& guide() { return guide_; }

    /// A crash record, perf.data or raw PT.
    CrashRecord read(const RecordingSpec& spec);
    /// Runs an input. A crash record is read instead, unless a program is named to give its input
    /// to.
    CrashRecord open(const InputFile& file);

private:
    CrashRecord run(const Target& target, const Bytes& input);
    void compare_with_earlier(const CrashRecord& now, const fs::path& path) const;

    const TargetOptions& options_;
    Words command_;
    fs::path campaign_;
    bool timing_;
    std::optional<Target> target_;
    ModuleSet modules_;
    Symbolizer symbolizer_{modules_};
    CodeGuide guide_{modules_, symbolizer_};
};

}  // namespace branchfuzz
