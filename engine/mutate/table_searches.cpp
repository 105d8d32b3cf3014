#include "engine/mutate/table_searches.h"

#include "engine/mutate/input_size.h"

namespace branchfuzz {
namespace {

using Numbers = Compares::Numbers;

/// Each makes the operands of one of the compares equal, and has several bytes. There are `most`
/// at the most.
std::vector<Patch> patches_for(const Bytes& input, std::vector<Numbers> compares,
                               std::size_t most) {
    // With no colouring, a value that is common in the input may come from any of its places.
    constexpr std::size_t kMostPlacesTried = 16;
    std::vector<Patch> patches;
    for (Replacement& each :
         find_binary_replacements({input, {.numbers = std::move(compares)}}, kMostPlacesTried)) {
        if (each.is_exact && each.patch.removed > 1 && patches.size() < most)
            patches.push_back(std::move(each.patch));
    }
    return patches;
}

/// A smaller number may be a size or an offset, or is easy to guess.
bool may_be_entry(std::uint64_t value, ByteView input) {
    return value > std::max<std::size_t>(UINT8_MAX, input.size());
}

/// The failed compares that have come with `entry`, apart from the searches for it.
std::vector<Numbers> news_in(const Observed& after, const Compares& before, std::uint64_t entry) {
    const auto has_entry = [&](const Numbers& each) {
        return each.first == entry || each.second == entry;
    };
    std::vector<Numbers> news;
    std::ranges::copy_if(
        after.compares.numbers, std::back_inserter(news), [&](const Numbers& each) {
            if (each.first == each.second ||
                !may_be_entry(std::min(each.first, each.second), after.input))
                return false;
            const auto is_same = [&](const Numbers& old) {
                return old.first == each.first && old.second == each.second;
            };
            // Where the first turns are missing, one that seems new may only have come into view.
            const std::span<const Numbers> turns = turns_of(after.compares, each.site);
            return turns.front().turn == 0 &&
                   std::ranges::none_of(turns_of(before, each.site), is_same) &&
                   (!has_entry(each) || std::ranges::count_if(turns, has_entry) == 1);
        });
    return news;
}

}  // namespace

void TableSearches::add(std::uint32_t site, std::uint64_t value) {
    // A site with more compares what the input holds, and no table.
    constexpr std::size_t kMostEntries = 256;
    std::vector<Entry>& table = tables_[site];
    if (table.size() < kMostEntries && std::ranges::count(table, value, &Entry::value) == 0)
        table.push_back({value});
}

/// In a search, the key stays for three turns. The other operand changes in each, and not by even
/// steps as a counter or a pointer does.
TableSearches::Searches TableSearches::learn_from(const Observed& observed) {
    const Compares& compares = observed.compares;
    Searches searches;
    for (std::size_t i = 0; i + 2 < compares.numbers.size(); ++i) {
        const std::span logged = std::span(compares.numbers).subspan(i, 3);
        if (logged[0].site != logged[2].site || logged[0].width == 1) continue;
        std::array turns{logged[0], logged[1], logged[2]};
        if (turns[0].first != turns[1].first && !turns[0].second_is_constant) {
            for (Numbers& turn : turns) std::swap(turn.first, turn.second);
        }
        const std::uint64_t step = turns[1].second - turns[0].second;
        const std::uint64_t next_step = turns[2].second - turns[1].second;
        if (turns[0].first != turns[1].first || turns[1].first != turns[2].first || step == 0 ||
            next_step == 0 || step == next_step)
            continue;
        for (const Numbers& turn : turns) {
            if (may_be_entry(turn.second, observed.input)) add(turn.site, turn.second);
        }
        searches.insert_or_assign(turns[2].site, turns[2]);
    }
    return searches;
}

std::vector<Bytes> TableSearches::solve(const Observed& plain, std::size_t most_runs,
                                        const Observe& observe) {
    // What follows an entry depends on the rest of the input, so each gets a few inputs.
    constexpr unsigned kMostTries = 4;
    constexpr std::size_t kMostPlacesOfKey = 2;
    constexpr std::size_t kMostForAnEntry = 48;
    const std::size_t most_held = 4 * most_variants(plain.input.size());
    std::vector<Bytes> solved;
    for (auto [site, search] : learn_from(plain)) {
        std::vector<Entry>& table = tables_[site];
        // Only the key is to be looked for in the input.
        search.second_is_constant = true;
        // How many encodings, from the widest on, the input is known to lack the key in.
        std::size_t lacking = 0;
        for (std::size_t i = 0; i < table.size() && most_runs != 0 && solved.size() < most_held;
             ++i) {
            search.second = table[i].value;
            if (table[i].tries >= kMostTries || search.second == search.first) continue;
            const std::size_t encodings =
                Encoding::for_pair(search.first, search.second, search.width).size();
            if (encodings <= lacking) continue;
            const std::vector<Patch> places =
                patches_for(plain.input, {search}, std::min(kMostPlacesOfKey, most_runs));
            if (places.empty()) {
                lacking = encodings;
                continue;
            }
            most_runs -= places.size();
            ++table[i].tries;
            for (const Patch& place : places) {
                const Observed next = observe(place.applied_to(plain.input));
                learn_from(next);
                std::vector<Numbers> news = news_in(next, plain.compares, search.second);
                solved.push_back(next.input);
                for (const Patch& patch : patches_for(next.input, std::move(news),
                                                      std::min(kMostForAnEntry, most_held / 2)))
                    solved.push_back(patch.applied_to(next.input));
            }
        }
    }
    return solved;
}

}  // namespace branchfuzz
