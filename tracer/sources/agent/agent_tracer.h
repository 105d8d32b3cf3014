#pragma once

#include <functional>

#include "tracer/image/module_set.h"
#include "tracer/model/tracer.h"
#include "tracer/process/target_spec.h"
#include "tracer/sources/agent/agent_link.h"

namespace branchfuzz {

/// How to reach a Windows machine, and how to trace there.
struct AgentSpec {
    /// Starts a new agent each time.
    std::function<std::unique_ptr<Transport>()> connect;
    protocol::Source source = protocol::Source::automatic;
    /// Use step in place of bts if every CPU is traced already.
    bool may_step = false;
    /// Where the inputs in flight are written when the link drops; empty for nowhere.
    std::filesystem::path in_flight_folder;
    /// Where the covered modules' files are kept; empty for nowhere, and then they have no symbols.
    std::filesystem::path image_cache;
    /// How long to keep trying to reconnect: enough for a machine to write a dump and restart.
    Duration patience = std::chrono::minutes(15);
};

/// Asks an agent what it would do with the target, and runs nothing. Throws an Error if it cannot
/// be reached, or cannot run the target.
protocol::Ready probe_agent(const AgentSpec& agent, const TargetSpec& spec);

/// As TargetSpec::shares_input_path, for the paths of Windows.
bool shares_remote_input(const TargetSpec& spec);

/// Such as "step".
std::string name_of(protocol::Source source);

/// A tracer for a Windows program, with an agent of its own, which starts on first use. `cpu` is
/// where the target runs, unless the tracer is bts. The patterns of `spec` are in lower case.
///
/// If the link drops, it reconnects and runs the unfinished inputs again, one at a time. One that
/// takes the link down when it is alone ends as `killed_server`.
std::unique_ptr<Tracer> make_agent_tracer(AgentSpec agent, TargetSpec spec, ModuleSet& modules,
                                          std::uint32_t cpu = 0);

}  // namespace branchfuzz
