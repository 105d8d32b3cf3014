#pragma once

#include "engine/cli/afl_variables.h"
#include "engine/cli/target_options.h"
#include "engine/fuzz/options.h"
#include "engine/store/instances.h"

namespace branchfuzz {

/// The command line of `fuzz`.
struct FuzzOptions {
    /// Returns false if it has printed the help. Throws an Error for a bad option.
    bool parse(const Words& words);

    [[nodiscard]] bool only_resumes() const { return seeds == "-"; }
    [[nodiscard]] InstanceName instance_name() const;
    [[nodiscard]] fs::path instance() const { return fs::path(output) / instance_name().text; }
    /// It reads the seeds' names and the dictionaries, and refers to `resolved`.
    [[nodiscard]] CampaignOptions for_campaign(const Target& resolved) const;

    std::string seeds;
    std::string output;
    std::string workers;
    std::string seconds;
    std::string runs;
    std::string random_seed;
    Words dictionaries;
    std::string largest_input;
    std::string main_name;
    std::string secondary_name;
    Words foreign_folders;
    Words grammars;
    Words mutators;
    Words focus;
    AflVariables afl;
    bool stop_on_crash = false;
    bool no_memory_checks = false;
    bool no_screen = false;
    TargetOptions target;
};

}  // namespace branchfuzz
