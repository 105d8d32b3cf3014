#include "engine/fuzz/message_solving.h"

#include "engine/edit/message_list.h"
#include "engine/mutate/input_size.h"
#include "engine/mutate/messages/words.h"
#include "tracer/abi/messages.h"

namespace branchfuzz {

namespace {

/// Each message with its response; without one, with the message before it.
std::vector<Bytes> exchanges_of(std::span<const Mutant> messages,
                                const Conversation& conversation) {
    std::vector<Bytes> exchanges;
    for (const Utterance& each : conversation) {
        if (each.is_ours) {
            exchanges.emplace_back();
        } else if (!exchanges.empty()) {
            exchanges.back().insert(exchanges.back().end(), each.bytes.begin(), each.bytes.end());
        }
    }
    // The others are never sent.
    exchanges.resize(std::min(exchanges.size(), messages.size()));
    for (std::size_t i = 0; i < exchanges.size(); ++i) {
        if (exchanges[i].empty() && i != 0) exchanges[i] = messages[i - 1].data;
        exchanges[i].insert(exchanges[i].end(), messages[i].data.begin(), messages[i].data.end());
    }
    return exchanges;
}

}  // namespace

void solve_messages(ByteView input, const Conversation& conversation, Layout& layout,
                    const Observer::Limits& limits, const Solver::Trials& trials,
                    KnownInputs& solved, std::size_t largest, const Solve& solve) {
    constexpr std::size_t kMostAtOnce = 8;
    std::vector<Mutant> messages = split_messages(input, layout);
    const std::vector<Bytes> exchanges = exchanges_of(messages, conversation);
    if (input.size() <= kWindowSize && abi::Messages(input).is_framed()) {
        std::vector<Mutant> echoed = with_ids_echoed(messages, words_in_responses(conversation));
        trials.try_inputs(echoed);
    }
    std::size_t count = 0;
    for (std::size_t i = 0; i < exchanges.size() && count < kMostAtOnce && !limits.is_over(); ++i) {
        Mutant& message = messages[i];
        if (message.data.empty() || !solved.add(exchanges[i])) continue;
        ++count;
        const MessageSlot slot(messages, i, largest);

        const auto in_list = [&](std::span<const Mutant> variants) {
            std::vector<Mutant> lists;
            lists.reserve(variants.size());
            for (const Mutant& variant : variants) lists.push_back(slot.around(variant));
            return lists;
        };
        const auto is_over = [&, start = std::chrono::steady_clock::now()] {
            return limits.is_over() ||
                   (limits.for_each_message &&
                    std::chrono::steady_clock::now() - start > *limits.for_each_message);
        };
        const Solver::Trials own{
            [&](std::span<const Mutant> variants) {
                return trials.compare_paths(in_list(variants));
            },
            [&](std::span<const Mutant> variants) { return trials.losses(in_list(variants)); },
            [&](std::vector<Mutant>& variants) {
                std::vector<Mutant> lists = in_list(variants);
                return trials.try_inputs(lists);
            },
            is_over};
        Observer::Limits own_limits = limits;
        own_limits.is_over = is_over;
        own_limits.embed = std::bind_front(&MessageSlot::up_to, &slot);
        solve(message.data, message.layout, own_limits, own);
    }
    // Raw bytes have no lengths before them, so the fields would be in the wrong places.
    if (Mutant joined = join_messages(messages); joined.data.size() == input.size())
        layout = std::move(joined.layout);
}

}  // namespace branchfuzz
