/// The Debian programs of the benchmarks `applications`, `application-snapshots` and
/// `false-reports`.
#pragma once

#include <vector>

#include "tests/support/process.h"

namespace branchfuzz::testing {

struct Application {
    std::string name;
    fs::path seed;
    /// It has `@@` as one of its words.
    Words command;
    /// It executes another program for every input, which no snapshot can spare it.
    bool executes_helper = false;
};

/// `with_parsers` adds plain programs that read many formats, some of them written in C++.
enum class Choice : std::uint8_t { applications, with_parsers };

/// Makes the seeds, scripts and classes in `folder`, and returns the programs that the words of
/// BRANCHFUZZ_APPLICATIONS name, or else all. Throws an Error if one is unknown or not installed.
std::vector<Application> prepare_applications(const TempFolder& folder,
                                              Choice choice = Choice::applications);

}  // namespace branchfuzz::testing
