#pragma once

#include <optional>

#include "engine/cause/cause.h"
#include "engine/cli/schedule_option.h"
#include "engine/cli/target_options.h"
#include "engine/crash/examiner.h"
#include "engine/store/input_files.h"
#include "tracer/sources/recording.h"

namespace branchfuzz {

/// Makes records of what `replay` and `debug` are given, with one set of modules for all of them.
class ReplaySources {
public:
    /// There is a `target` if any input is to be run.
    ReplaySources(std::optional<Target> target, bool timing, ScheduleOption schedule)
        : target_(std::move(target)), timing_(timing), schedule_(std::move(schedule)) {}

    [[nodiscard]] CodeGuide& guide() { return guide_; }
    /// A crash record, perf.data or raw PT.
    CrashRecord read(const RecordingSpec& spec);
    /// Runs an input, or the one in a crash record.
    Examination run(const InputFile& file);
    /// These two are of what `run` has given. The second throws NoHistory.
    CauseSearch cause_of(const Examination& run);
    std::unique_ptr<History> history_of(const CrashRecord& record);

private:
    [[nodiscard]] const Target& target_for(const fs::path& input) const;
    Examination examine(const Target& target, const InputFile& file);
    void compare_with_earlier(const CrashRecord& now, const fs::path& path) const;

    std::optional<Target> target_;
    bool timing_;
    ScheduleOption schedule_;
    ModuleSet modules_;
    Symbolizer symbolizer_{modules_};
    CodeGuide guide_{modules_, symbolizer_};
};

/// Settles all that depends on the inputs, and opens those that are captures.
void prepare_to_run(Target& target, std::span<InputFile> files);

}  // namespace branchfuzz
