#pragma once

#include <deque>

#include "engine/crash/examiner.h"
#include "engine/store/input_files.h"

namespace branchfuzz {

struct Triage {
    struct Group {
        CrashGroup group;
        /// In order of name.
        std::vector<fs::path> inputs;
        InputFile smallest;
        /// That of the smallest input, without its trace.
        CrashRecord record;
    };

    /// An input that crashed neither the untouched program, nor under a schedule of its own.
    struct Other {
        fs::path input;
        Outcome outcome;
    };

    /// The largest first.
    std::vector<Group> groups;
    std::vector<Other> others;
    /// The program opened or read an input.
    bool input_touched = false;
};

/// The inputs of one target. Each examiner gets a thread, on the core of the same index.
struct TriageJob {
    std::vector<InputFile> files;
    std::deque<Examiner> examiners{};
    std::vector<int> cores{};
    Duration timeout{};
};

/// Sorts the inputs of all jobs into crash groups. Their examiners must share a set of modules.
Triage triage(std::deque<TriageJob>& jobs);

std::string triage_text(const Triage& triage, CodeGuide& guide);
std::string triage_json(const Triage& triage, CodeGuide& guide);
std::string triage_sarif(const Triage& triage, CodeGuide& guide);

}  // namespace branchfuzz
