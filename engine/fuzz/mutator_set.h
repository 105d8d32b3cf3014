#pragma once

#include "engine/fuzz/campaign_state.h"
#include "engine/fuzz/mended_mutator.h"
#include "engine/mutate/messages/sequence_mutator.h"

namespace branchfuzz {

/// The mutators of one worker.
class MutatorSet {
public:
    /// Throws an Error if a library is of no use.
    MutatorSet(CampaignState& state, MendedMutator::Mend mend, SequenceMutator::Hear hear,
               std::uint64_t seed);

    /// Has one of them make the mutants, and returns its position.
    std::size_t mutate(const Parent& parent, std::span<const Parent> donors,
                       std::vector<Mutant>& mutants);
    [[nodiscard]] Mutator& at(std::size_t position) { return *mutators_[position]; }
    /// What a run of the last mutants has taken.
    void note_run_time(Duration time);
    /// As Mutator::finish, by each in turn.
    void finish(std::vector<Mutant>& mutants);
    /// `levels` is as for `trim_by_blocks`.
    void trim(Reducer& reducer, unsigned levels);

private:
    MutatorShares& shares_;
    Random random_;
    /// Only where inputs are lists of messages.
    std::optional<MessageChoice> choice_;
    std::vector<std::unique_ptr<Mutator>> mutators_;
};

}  // namespace branchfuzz
