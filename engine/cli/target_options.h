#pragma once

#include <optional>

#include "engine/cli/agent_options.h"
#include "engine/cli/arguments.h"
#include "engine/cli/quantities.h"
#include "engine/store/campaign_record.h"
#include "tracer/sources/local_tracer.h"

namespace branchfuzz {

/// A checked TARGET.
struct Target {
    /// A core for each worker. `wanted` is the text of -j, which may be empty.
    [[nodiscard]] std::vector<int> worker_cores(const std::string& wanted,
                                                std::size_t most = SIZE_MAX) const;
    /// One copy of the target, under the chosen tracer.
    [[nodiscard]] std::unique_ptr<Tracer> make_tracer(ModuleSet& modules,
                                                      Placement placement) const;
    /// The program, as it may be shown.
    [[nodiscard]] std::string name() const;
    [[nodiscard]] std::string file_name() const;
    /// What to say of a program that does not touch its input.
    [[nodiscard]] std::string ignored_input_message() const;

    TargetSpec spec;
    LocalSource source = LocalSource::soft;
    std::string source_reason;
    /// Set for a Windows program, and then `source` has no meaning.
    std::optional<AgentTarget> agent;
    std::optional<TimeoutOption> timeout;
    /// What a campaign keeps, to give the same target again.
    CampaignRecord record;
};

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
