#include "engine/mutate/messages/in_message.h"

#include "tracer/base/hash.h"

namespace branchfuzz {
namespace {

Parent as_parent(const Mutant& message) {
    return {message.data, message.layout, hash_bytes(message.data)};
}

}  // namespace

std::vector<std::size_t> InMessage::suited(std::span<const Mutant> messages) const {
    std::vector<std::size_t> positions;
    for (std::size_t i = 0; i < messages.size(); ++i) {
        if (inner_->suits({messages[i].data, messages[i].layout})) positions.push_back(i);
    }
    return positions;
}

bool InMessage::suits(const Parent& parent) const {
    return !suited(split_messages(parent.data, parent.layout)).empty();
}

void InMessage::mutate(const Parent& parent, std::span<const Parent> donors,
                       std::vector<Mutant>& mutants) {
    const std::vector<Mutant> messages = split_messages(parent.data, parent.layout);
    const std::size_t index = choice_.choose(suited(messages));
    std::vector<Mutant> pieces{random_.pick(messages)};
    for (const Parent& donor : donors) {
        if (const std::vector<Mutant> others = split_messages(donor.data, donor.layout);
            !others.empty())
            pieces.push_back(random_.pick(others));
    }
    std::vector<Parent> inner_donors;
    inner_donors.reserve(pieces.size());
    for (const Mutant& piece : pieces) inner_donors.push_back(as_parent(piece));

    inner_->mutate(as_parent(messages[index]), inner_donors, mutants);
    const MessageSlot& slot = slot_.emplace(messages, index, largest_);
    for (Mutant& mutant : mutants) mutant = slot.around(mutant);
}

void InMessage::go_on(std::vector<Mutant>& mutants) {
    if (!slot_) return mutants.clear();
    for (Mutant& find : mutants) find = {slot_->inside(find.data)};
    inner_->go_on(mutants);
    for (Mutant& mutant : mutants) mutant = slot_->around(mutant);
}

bool InMessage::trim(Reducer& reducer) {
    bool has_trimmed = false;
    reduce_longest_message(reducer, [&](Reducer& part) { has_trimmed = inner_->trim(part); });
    return has_trimmed;
}

void InMessage::finish(std::vector<Mutant>& mutants) {
    if (!inner_->finishes()) return;
    for (Mutant& mutant : mutants) {
        std::vector<Mutant> messages = split_messages(mutant.data, mutant.layout);
        inner_->finish(messages);
        Mutant finished = join_messages(messages);
        finished.description = std::move(mutant.description);
        mutant = std::move(finished);
    }
    std::erase_if(mutants, [&](const Mutant& each) {
        return each.data.empty() || each.data.size() > largest_;
    });
}

}  // namespace branchfuzz
