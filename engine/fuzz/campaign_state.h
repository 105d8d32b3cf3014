#pragma once

#include <optional>

#include "engine/fuzz/findings.h"
#include "engine/fuzz/focus.h"
#include "engine/fuzz/known_inputs.h"
#include "engine/fuzz/mutator_shares.h"
#include "engine/fuzz/queue_writer.h"
#include "engine/fuzz/scheduler.h"
#include "engine/fuzz/solved_inputs.h"
#include "engine/fuzz/unchecked_inputs.h"
#include "engine/mutate/messages/message_pool.h"
#include "engine/mutate/tokens.h"

namespace branchfuzz {

/// What the workers of a campaign share. All of it is thread-safe.
struct CampaignState {
    CampaignState(const CampaignOptions& given, CampaignFolder& output, const ModuleSet& known);

    const CampaignOptions& options;
    CampaignFolder& folder;
    const ModuleSet& modules;
    Symbolizer symbolizer{modules};
    Progress progress;
    EdgeTable edges;
    CoverageMap coverage;
    Findings findings;
    KnownInputs known_inputs;
    QueueWriter queue_writer;
    Scheduler scheduler;
    Focus focus;
    Tokens tokens;
    MessagePool messages;
    MutatorShares shares;
    SolvedInputs solved;
    UncheckedInputs unchecked;
    /// As `solve_messages` keeps them.
    KnownInputs solved_exchanges;
    /// Held to add to the queue and the scheduler together.
    std::mutex admission;
    /// A check has shown that snapshots are not to be trusted. Each worker then gives them up.
    std::atomic<bool> snapshots_differ{false};
};

/// An input for the corpus. Its coverage is in the campaign's map already.
struct Find {
    Mutant input;
    Profile profile;
    Provenance origin;
    Novelty novelty = Novelty::none;
    /// Its fastest run.
    Duration duration{};
    /// How many ancestors it has.
    std::size_t depth = 0;
};

/// Gives it to the queue's writer, with `suffix` after its notes.
Shelf::Item save_in_queue(CampaignState& state, const Find& find, std::string_view suffix);

/// Moves the finds to the queue and the scheduler.
void admit_finds(CampaignState& state, std::vector<Find>& finds);

}  // namespace branchfuzz
