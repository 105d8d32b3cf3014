#include "engine/crash/shrinker.h"

#include <bit>

#include "engine/edit/message_list.h"

namespace branchfuzz {
namespace {

bool remove_any_blocks(Reducer& reducer) {
    bool removed = false;
    for (std::size_t size = std::bit_ceil(reducer.best().size()); size > 0; size /= 2)
        removed = reducer.remove_blocks(size, size) || removed;
    // A record or a token goes only as a whole, and may have any length and start anywhere.
    constexpr std::size_t kMostTries = 8192;
    const std::size_t whole = reducer.best().size();
    for (std::size_t size = 2; !removed && size < whole && size * whole <= kMostTries; ++size)
        removed = reducer.remove_blocks(size, 1);
    return removed;
}

/// Takes each byte for the length of what follows it, and cuts that short.
bool shorten_counted(Reducer& reducer) {
    constexpr std::size_t kLongestInput = 4096;
    bool removed = false;
    for (std::size_t at = 0; at < reducer.best().size() && reducer.best().size() <= kLongestInput;
         ++at) {
        for (std::size_t cut = std::bit_floor(reducer.best()[at]); cut > 0; cut /= 2) {
            const ByteView rest = reducer.best().subspan(at);
            const std::size_t size = 1 + rest[0];
            if (cut >= size || size > rest.size()) continue;
            Patch patch{at, size, {rest.data(), rest.data() + size - cut}};
            patch.bytes[0] -= cut;
            removed = reducer.attempt(patch) || removed;
        }
    }
    return removed;
}

bool blank(Reducer& reducer, std::size_t start, std::size_t size) {
    const Patch zeroes{start, size, Bytes(size, '0')};
    if (std::ranges::equal(reducer.best().subspan(start, size), zeroes.bytes)) return false;
    if (reducer.attempt(zeroes)) return true;
    if (size == 1) return false;
    const bool first_half = blank(reducer, start, size / 2);
    return blank(reducer, start + (size / 2), size - (size / 2)) || first_half;
}

bool drop_with_other_ids(Reducer& reducer, const RenewIds& renew) {
    bool has_dropped = false;
    for (auto index = std::ssize(split_messages(reducer.best())); index > 0; --index) {
        std::vector<Mutant> messages = split_messages(reducer.best());
        messages.erase(messages.begin() + index - 1);
        const auto adopts = [&](const Mutant& list) { return reducer.adopt(list); };
        has_dropped = std::ranges::any_of(renew(messages), adopts) || has_dropped;
    }
    return has_dropped;
}

}  // namespace

void shrink_fully(Reducer& reducer) {
    do {
        while (remove_any_blocks(reducer) || shorten_counted(reducer)) {
        }
    } while (blank(reducer, 0, reducer.best().size()));
}

void shrink_messages(Reducer& reducer, const RenewIds& renew) {
    while (drop_messages(reducer) || drop_with_other_ids(reducer, renew)) {
    }
    do {
        for (std::size_t index = split_messages(reducer.best()).size(); index > 0; --index)
            reduce_message(reducer, index - 1, shrink_fully);
    } while (drop_messages(reducer) || drop_with_other_ids(reducer, renew));
}

}  // namespace branchfuzz
