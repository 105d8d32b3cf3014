#pragma once

#include "engine/cli/schedule_option.h"
#include "engine/cli/target_options.h"
#include "engine/crash/code_guide.h"
#include "engine/store/input_files.h"
#include "tracer/sources/recording.h"

namespace branchfuzz {

/// Makes records of what `replay` is given, with one set of modules for all of them.
class ReplaySources {
public:
    /// There is a `target` if any input is to be run. With `runs_records`, it is also given the
    /// input in a crash record.
    ReplaySources(std::optional<Target> target, bool runs_records, bool timing,
                  ScheduleOption schedule)
        : target_(std::move(target)),
          runs_records_(runs_records),
          timing_(timing),
          schedule_(std::move(schedule)) {}

    [[nodiscard]] CodeGuide& guide() { return guide_; }

    /// A crash record, perf.data or raw PT.
    CrashRecord read(const RecordingSpec& spec);
    /// Runs an input, or reads a crash record.
    CrashRecord open(const InputFile& file);

private:
    CrashRecord run(const Target& target, const InputFile& file);
    void compare_with_earlier(const CrashRecord& now, const fs::path& path) const;

    std::optional<Target> target_;
    bool runs_records_;
    bool timing_;
    ScheduleOption schedule_;
    ModuleSet modules_;
    Symbolizer symbolizer_{modules_};
    CodeGuide guide_{modules_, symbolizer_};
};

}  // namespace branchfuzz
