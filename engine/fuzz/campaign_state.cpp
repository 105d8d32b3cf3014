#include "engine/fuzz/campaign_state.h"

#include "engine/mutate/dictionary.h"

namespace branchfuzz {

CampaignState::CampaignState(const CampaignOptions& given, CampaignFolder& output,
                             const ModuleSet& known)
    : options(given),
      folder(output),
      modules(known),
      progress(given, output),
      findings(output, known, progress),
      queue_writer(output.queue(), progress),
      scheduler(given.random_seed + 1, given.takes_messages),
      focus(given.focus, edges, scheduler, given.random_seed + 2),
      tokens(given.tokens) {
    if (fs::exists(output.tokens_path())) {
        for (const Bytes& token : load_dictionary(output.tokens_path()))
            tokens.add(Tokens::Source::compare, token);
    }
    if (fs::exists(output.postponed_path()))
        findings.slow_inputs.load(read_file(output.postponed_path()));
}

Shelf::Item save_in_queue(CampaignState& state, const Find& find, std::string_view suffix) {
    state.known_inputs.add(find.input.data);
    Shelf::Item item = state.queue_writer.add(find.input.data, find.origin.notes().append(suffix));
    if (state.options.make_checked_tracers) state.unchecked.add(item, find.input.data);
    return item;
}

void admit_finds(CampaignState& state, std::vector<Find>& finds) {
    for (Find& find : std::exchange(finds, {})) {
        const std::scoped_lock held(state.admission);
        const auto [id, file] =
            save_in_queue(state, find, find.novelty == Novelty::new_edge ? ",+cov" : "");
        if (state.options.takes_messages && find.novelty == Novelty::new_edge)
            state.messages.add(find.input);
        state.scheduler.add(id, find.depth, std::move(find.input), find.profile, file.path,
                            state.progress.effort_for(find.duration));
        state.findings.slow_inputs.note_find(state.progress.elapsed());
        if (!find.origin.source.empty()) ++state.progress.imported;
        Progress::set_to_now(state.progress.last_find);
    }
}

}  // namespace branchfuzz
