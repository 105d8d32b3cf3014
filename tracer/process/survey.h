/// Runs of a target under the translator that tell what it executes, and where its time goes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tracer/base/bytes.h"
#include "tracer/process/target_process.h"

namespace branchfuzz {

/// As abi::ExecutedProgram.
struct SurveyedProgram {
    std::string path;
    /// An earlier position in the list.
    std::optional<std::size_t> parent{};
    bool is_first_process = false;
    bool has_read_input = false;
    bool is_piped = false;
};

struct ProgramSurvey {
    /// In the order of execution.
    std::vector<SurveyedProgram> programs;
    /// The run has ended, and the list had room for all that it executed.
    bool is_whole = true;
};

/// Runs the target from its start, once for each survey.
class ProgramSurveyor {
public:
    /// `timeout` counts from when the input is first read.
    ProgramSurveyor(const TargetSpec& spec, ByteView input, Duration timeout);

    ProgramSurvey survey();
    /// With the launchers' followed program exiting at once, and with `status`.
    ProgramSurvey survey_with(const Launchers& launchers, int status);

private:
    ByteView input_;
    Duration timeout_;
    Duration patience_;
    TargetProcess process_;
};

/// Each figure is for one run, on average.
struct CostSurvey {
    struct Call {
        std::string name;
        double count = 0;
        Duration time{};
    };

    /// All of a run, with putting its process back.
    Duration total{};
    /// The costliest first.
    std::vector<Call> calls;
    Duration restoring{};
    double restored_pages = 0;
};

/// Runs the target on `input` for about half a second, after one run that translates its code.
CostSurvey survey_costs(TargetSpec spec, ByteView input, Duration timeout, int core);

/// What one run, up to the spec's --until or else the start of its function, shows of the target's
/// functions.
struct FunctionSurvey {
    Outcome outcome;
    /// The function has been entered; and a module that has it has been loaded.
    bool is_reached = false;
    bool is_loaded = false;
    /// The same for the place of --until.
    bool is_end_reached = false;
    bool is_end_loaded = false;
    /// Only if the spec `finds_functions`.
    std::vector<abi::Sighting> sightings{};
    /// The paths of the modules, by the numbers in those.
    std::vector<std::filesystem::path> modules{};
};

FunctionSurvey survey_function(TargetSpec spec, ByteView input);

}  // namespace branchfuzz
