#include "engine/fuzz/mutator_set.h"

#include "engine/fuzz/trimming.h"
#include "engine/mutate/byte_mutator.h"
#include "engine/mutate/grammar/grammar_mutator.h"
#include "engine/mutate/messages/in_message.h"
#include "engine/mutate/record_mutator.h"
#include "engine/mutate/text_mutator.h"
#include "engine/mutate/unicode_mutator.h"

namespace branchfuzz {

MutatorSet::MutatorSet(CampaignState& state, MendedMutator::Mend mend, SequenceMutator::Hear hear,
                       std::uint64_t seed)
    : shares_(state.shares), random_(seed) {
    const CampaignOptions& options = state.options;
    const std::size_t largest = options.largest_input;
    const auto next_seed = [&] { return random_.below(SIZE_MAX); };
    for (const MutatorLibrary& library : options.libraries)
        mutators_.push_back(
            std::make_unique<LibraryMutator>(library, state.tokens, largest, next_seed()));
    const auto mutates = [](const std::unique_ptr<Mutator>& each) {
        return each->suits({{}, Layout{}});
    };
    if (!options.solves && std::ranges::none_of(mutators_, mutates))
        throw Error(
            "AFL_CUSTOM_MUTATOR_ONLY is set, and no library has afl_custom_fuzz.\nUnset it.");
    if (options.grammar)
        mutators_.push_back(
            std::make_unique<GrammarMutator>(*options.grammar, largest, next_seed()));
    for (const ByteMutator::Depth depth : {ByteMutator::Depth::shallow, ByteMutator::Depth::deep})
        mutators_.push_back(
            std::make_unique<ByteMutator>(state.tokens, largest, next_seed(), depth));
    mutators_.push_back(std::make_unique<RecordMutator>(largest, next_seed()));
    mutators_.push_back(std::make_unique<TextMutator>(state.tokens, largest, next_seed()));
    mutators_.push_back(std::make_unique<UnicodeMutator>(largest, next_seed()));
    mutators_.push_back(
        std::make_unique<MendedMutator>(std::move(mend), state.tokens, largest, next_seed()));

    if (options.takes_messages) {
        MessageChoice& choice = choice_.emplace(next_seed());
        for (std::unique_ptr<Mutator>& mutator : mutators_)
            mutator = std::make_unique<InMessage>(std::move(mutator), choice, largest, next_seed());
        mutators_.push_back(std::make_unique<SequenceMutator>(
            std::move(hear), state.tokens, state.messages, choice, largest, next_seed()));
    }

    std::vector<std::string> names;
    names.reserve(mutators_.size());
    for (const std::unique_ptr<Mutator>& mutator : mutators_) names.push_back(mutator->name());
    shares_.set_names(names);
}

std::size_t MutatorSet::mutate(const Parent& parent, std::span<const Parent> donors,
                               std::vector<Mutant>& mutants) {
    std::vector<std::size_t> candidates;
    for (std::size_t i = 0; i < mutators_.size(); ++i) {
        if (mutators_[i]->suits(parent)) candidates.push_back(i);
    }
    const auto is_exclusive = [&](std::size_t each) { return mutators_[each]->is_exclusive(); };
    if (std::ranges::any_of(candidates, is_exclusive))
        std::erase_if(candidates, std::not_fn(is_exclusive));
    const std::size_t chosen = shares_.choose(candidates, random_);
    // Mutators reuse the last batch's memory.
    for (Mutant& mutant : mutants) mutant.description.clear();
    mutators_[chosen]->mutate(parent, donors, mutants);
    return chosen;
}

void MutatorSet::note_run_time(Duration time) {
    if (choice_) choice_->note_run_time(time);
}

void MutatorSet::finish(std::vector<Mutant>& mutants) {
    for (const std::unique_ptr<Mutator>& mutator : mutators_) mutator->finish(mutants);
}

void MutatorSet::trim(Reducer& reducer, unsigned levels) {
    const auto has_trimmed = [&](const std::unique_ptr<Mutator>& mutator) {
        return mutator->trim(reducer);
    };
    if (levels > 1 && std::ranges::any_of(mutators_, has_trimmed)) return;
    if (!choice_) return trim_by_blocks(reducer, levels);
    reduce_longest_message(reducer, [&](Reducer& part) { trim_by_blocks(part, levels); });
}

}  // namespace branchfuzz
