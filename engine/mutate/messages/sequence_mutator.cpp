#include "engine/mutate/messages/sequence_mutator.h"

#include <numeric>

#include "engine/edit/message_list.h"
#include "engine/mutate/messages/words.h"
#include "engine/mutate/text_pieces.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kMostMessages = 64;

}  // namespace

void SequenceMutator::mutate(const Parent& parent, std::span<const Parent> donors,
                             std::vector<Mutant>& mutants) {
    words_ = words_in_responses(hear_(parent.data));
    for (const Bytes& word : words_) tokens_.add(Tokens::Source::response, word);
    const std::vector<Mutant> own = split_messages(parent.data, parent.layout);
    sources_ = {pool_.sample(mutants.size(), random_), own};
    for (const Parent& donor : donors) sources_.push_back(split_messages(donor.data, donor.layout));
    std::erase_if(sources_, [](const std::vector<Mutant>& each) { return each.empty(); });
    if (sources_.empty()) return mutants.clear();

    std::vector<std::size_t> positions(own.size() + 1);
    std::iota(positions.begin(), positions.end(), 0);
    const auto first = own.begin() + static_cast<long>(choice_.choose(positions));
    for (Mutant& mutant : mutants) {
        Tail tail(first, own.end());
        for (std::size_t left = random_.small(4); left > 0; --left) change(tail);
        tail.insert(tail.begin(), own.begin(), first);
        tail.resize(std::min(tail.size(), std::max(kMostMessages, own.size())));
        for (mutant = join_messages(tail); mutant.data.size() > largest_;
             mutant = join_messages(tail))
            tail.resize(tail.size() / 2);
        if (mutant.data.empty()) mutant.assign(parent.data, parent.layout);
    }
}

void SequenceMutator::change(Tail& tail) {
    constexpr long kLongestSplice = 8;
    const std::vector<Mutant>& source =
        random_.one_in(2) ? sources_.front() : random_.pick(sources_);
    const auto any_of_source = source.begin() + static_cast<long>(random_.below(source.size()));
    const auto gap = tail.begin() + static_cast<long>(random_.below(tail.size() + 1));
    const std::size_t index = tail.empty() ? 0 : random_.below(tail.size());
    const auto chosen = tail.begin() + static_cast<long>(index);
    switch (random_.below(tail.empty() ? 3 : 11)) {
        case 0:
        case 1: tail.insert(gap, *any_of_source); break;
        case 2:
            tail.insert(tail.erase(gap, tail.end()), any_of_source,
                        any_of_source + std::min(source.end() - any_of_source, kLongestSplice));
            break;
        case 3: tail.erase(chosen); break;
        case 4: tail.insert(chosen, random_.small(8), Mutant(*chosen)); break;
        case 5: std::swap(*chosen, tail[random_.below(tail.size())]); break;
        case 6: *chosen = *any_of_source; break;
        case 7: split(tail, index); break;
        case 8:
            if (index == 0) break;
            tail[index - 1].insert(tail[index - 1].data.size(), chosen->data);
            tail.erase(chosen);
            break;
        default: echo(tail);
    }
}

/// After each line, as the raw bytes of a text protocol need; or anywhere, as a network may.
void SequenceMutator::split(Tail& tail, std::size_t index) {
    const Bytes whole = std::move(tail[index].data);
    const bool goes_by_lines = std::ranges::count(whole, '\n') > 1 && !random_.one_in(4);
    Tail parts;
    for (auto start = whole.begin(), end = start; start != whole.end(); start = end) {
        end = goes_by_lines   ? std::find(start, whole.end() - 1, '\n') + 1
              : parts.empty() ? start + 1 + static_cast<long>(random_.below(whole.size()))
                              : whole.end();
        parts.push_back({{start, end}});
    }
    tail.insert(tail.erase(tail.begin() + static_cast<long>(index)), parts.begin(), parts.end());
}

/// Puts a word of the responses in the place of one of the messages', wherever that stands. An id
/// from another session is as long as this one's.
void SequenceMutator::echo(Tail& tail) {
    if (words_.empty()) return;
    Mutant& message = tail[random_.below(tail.size())];
    const std::vector<Stretch> places = words_in_message(message.data);
    if (places.empty() || random_.one_in(4)) {
        const Bytes& word = random_.pick(words_);
        if (!looks_like_text(message.data))
            return message.replace(random_.below(message.data.size() + 1), word.size(), word);
        const std::size_t end =
            std::min(as_text(message.data).find_first_of("\r\n"), message.data.size());
        message.insert(end, word);
        return message.insert(end, as_bytes(" "));
    }
    const ByteView found = random_.pick(places).in(message.data);
    const std::string old(as_text(found));
    const Bytes* word = &random_.pick(words_);
    for (int tries = 0; tries < 32 && word->size() != old.size(); ++tries)
        word = &random_.pick(words_);
    replace_everywhere(tail, old, *word);
}

}  // namespace branchfuzz
