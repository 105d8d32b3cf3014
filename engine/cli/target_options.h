#pragma once

#include <optional>

#include "engine/cli/target.h"
#include "engine/cli/target_plan.h"

namespace branchfuzz {

/// The TARGET part of a command line, which is the same for every verb.
class TargetOptions {
public:
    void add_to(OptionParser& parser);

    /// The options that were given apply on top of a recorded target. It opens no output. Throws an
    /// Error if the target cannot be run.
    [[nodiscard]] Target resolve(const Words& command, const Recall& recall) const;
    /// The patterns of --module.
    [[nodiscard]] const Words& modules() const { return typed_.modules; }
    /// The agent of --agent, if there is one.
    [[nodiscard]] std::optional<AgentSpec> agent() const;
    [[nodiscard]] bool names_program(const Words& command) const {
        return !command.empty() || !typed_.harness.empty();
    }

private:
    TargetSettings typed_;
    std::string lead_in_file_;
    std::string stdout_file_;
    std::string stderr_file_;
};

}  // namespace branchfuzz
