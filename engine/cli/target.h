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
    /// What to say of a program that does not touch its input.
    [[nodiscard]] std::string ignored_input_message() const;
    /// Throws an Error if a --module matches none of the modules `seen`.
    void check_modules(const Words& seen) const;

    TargetSpec spec;
    LocalSource source = LocalSource::soft;
    std::string source_reason{};
    /// `auto` has yet to choose.
    bool is_tracer_open = false;
    /// Set for a Windows program, and then `source` has no meaning.
    std::optional<AgentTarget> agent{};
    std::optional<TimeoutOption> timeout{};
    /// What a campaign keeps, to give the same target again.
    TargetRecord record;
    /// It comes from such a record, at least in part.
    bool is_recalled = false;
    /// The recorded rights that it goes without.
    Words withheld{};
};

/// The target as it is without --stdout and --stderr.
Target without_output(Target target);

/// The same under the translator, with --check-addresses.
Target with_address_checks(const Target& target);

/// What its snapshots are checked against. It has the same kernel, which under hardware takes
/// snapshot mode, so a SnapshotCheck starts it anew for each run.
Target fresh_twin(const Target& target);

}  // namespace branchfuzz
