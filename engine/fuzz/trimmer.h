#pragma once

#include "engine/fuzz/mutator_set.h"
#include "engine/fuzz/runner.h"

namespace branchfuzz {

/// Shortens one worker's finds before they join the corpus.
///
/// A find with a new edge has to keep only what is new in it, since other inputs have the rest. Its
/// mutants then run faster, and change what matters more often. Any other keeps all its buckets.
class Trimmer {
public:
    Trimmer(CampaignState& state, Runner& runner, MutatorSet& mutators)
        : state_(state), runner_(runner), mutators_(mutators) {}

    /// What a run with this bitmap and profile has to keep. The campaign's map must still lack it.
    [[nodiscard]] Bitmap what_to_keep(Bitmap bitmap, const Profile& profile) const;
    /// The find gets the profile of what is left.
    void trim(Find& find, Bitmap kept);

private:
    [[nodiscard]] unsigned levels_for(const Find& find) const;
    void drop_repeats(Find& find, Bitmap& kept);
    /// False if the input does not exit. Else its bitmap is the runner's.
    bool adopt(const Mutant& shorter, Find& find);

    CampaignState& state_;
    Runner& runner_;
    MutatorSet& mutators_;
};

}  // namespace branchfuzz
