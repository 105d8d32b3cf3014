#pragma once

#include <optional>

#include "engine/cli/target.h"

namespace branchfuzz {

/// The TARGET part of a command line, which is the same for every verb.
class TargetOptions {
public:
    void add_to(OptionParser& parser);

    /// With no `command`, uses the one recorded by the campaign that `inputs` is in; options that
    /// were given still apply. Throws an Error if the target cannot be run.
    [[nodiscard]] Target resolve(const Words& command, const fs::path& inputs) const;
    /// The patterns of --module.
    [[nodiscard]] const Words& modules() const { return modules_; }
    /// The agent of --agent, if there is one.
    [[nodiscard]] std::optional<AgentSpec> agent(const fs::path& folder = fs::current_path()) const;
    [[nodiscard]] bool has_harness() const { return !harness_.empty(); }

private:
    template <typename Self, typename Visit>
    static void for_each_option(Self& self, Visit visit);
    [[nodiscard]] Words to_words() const;
    [[nodiscard]] Target to_target(const fs::path& folder, const Words& command,
                                   const fs::path& inputs) const;

    std::string tracer_;
    std::string mode_;
    std::string agent_;
    std::string harness_;
    Words modules_;
    std::string timeout_;
    std::string memory_;
    std::string input_file_;
    std::string extension_;
    Words environment_;
    std::string working_folder_;
    Words writable_paths_;
    bool allow_network_ = false;
    bool guard_heap_ = false;
    bool no_sandbox_ = false;
    bool no_repeatable_ = false;
    std::string stdout_file_;
    std::string stderr_file_;
};

}  // namespace branchfuzz
