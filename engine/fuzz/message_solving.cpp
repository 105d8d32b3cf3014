#include "engine/fuzz/message_solving.h"

#include "engine/edit/message_list.h"

namespace branchfuzz {

void solve_messages(ByteView input, Layout& layout, const Observer::Limits& limits,
                    const Solver::Trials& trials, KnownInputs& solved, std::size_t largest,
                    const Solve& solve) {
    constexpr std::size_t kMostAtOnce = 8;
    std::vector<Mutant> messages = split_messages(input, layout);
    std::size_t count = 0;
    for (std::size_t i = 0; i < messages.size() && count < kMostAtOnce && !limits.is_over(); ++i) {
        const MessageSlot slot(messages, i, largest);
        Mutant& message = messages[i];
        if (message.data.empty() || !solved.add(slot.up_to(message.data))) continue;
        ++count;

        const auto in_list = [&](std::span<const Mutant> variants) {
            std::vector<Mutant> lists;
            lists.reserve(variants.size());
            for (const Mutant& variant : variants) lists.push_back(slot.around(variant));
            return lists;
        };
        const Solver::Trials own{
            [&](std::span<const Mutant> variants) { return trials.compare_paths(in_list(variants)); },
            [&](std::span<const Mutant> variants) { return trials.losses(in_list(variants)); },
            [&](std::vector<Mutant>& variants) {
                std::vector<Mutant> lists = in_list(variants);
                return trials.try_inputs(lists);
            },
            trials.is_over};
        Observer::Limits own_limits = limits;
        own_limits.embed = std::bind_front(&MessageSlot::up_to, &slot);
        solve(message.data, message.layout, own_limits, own);
    }
    // Raw bytes have no lengths before them, so the fields would be in the wrong places.
    if (Mutant joined = join_messages(messages); joined.data.size() == input.size())
        layout = std::move(joined.layout);
}

}  // namespace branchfuzz
