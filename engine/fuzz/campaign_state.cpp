#include "engine/fuzz/campaign_state.h"

#include "engine/fuzz/disk_room.h"
#include "engine/mutate/dictionary.h"

namespace branchfuzz {

CampaignState::CampaignState(const CampaignOptions& given, CampaignFolder& output,
                             const ModuleSet& known)
    : options(given),
      folder(output),
      modules(known),
      progress(given, output),
      findings(output, known, progress),
      scheduler(given.random_seed + 1),
      mutator(given.random_seed, given.tokens, given.largest_input) {
    if (fs::exists(output.tokens_path())) {
        for (const Bytes& token : load_dictionary(output.tokens_path()))
            mutator.add_token(Mutator::Source::compare, token);
    }
    if (given.custom_mutator) custom_mutator.emplace(*given.custom_mutator);
}

std::size_t save_in_queue(CampaignState& state, const Find& find, std::string_view suffix) {
    const std::string notes = find.origin.notes().append(suffix);
    state.known_inputs.add(find.data);
    return with_room(state.progress, [&] { return state.folder.queue().add(find.data, notes).id; });
}

}  // namespace branchfuzz
