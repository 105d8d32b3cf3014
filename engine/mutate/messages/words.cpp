#include "engine/mutate/messages/words.h"

#include "engine/edit/message_list.h"
#include "engine/mutate/text_pieces.h"

namespace branchfuzz {
namespace {

bool looks_made_up(ByteView word) {
    constexpr std::size_t kLongestPlainWord = 12;
    return word.size() > kLongestPlainWord ||
           std::ranges::any_of(word, [](int each) { return std::isdigit(each) != 0; });
}

}  // namespace

std::vector<Stretch> words_in_message(ByteView bytes) {
    constexpr std::size_t kShortest = 3;
    constexpr std::size_t kLongest = 128;
    const auto is_in_id = [](std::uint8_t byte) {
        return is_word_byte(byte) || byte == '-' || byte == '+' || byte == '/';
    };
    std::vector<Stretch> words;
    const auto collect = [&](auto belongs, bool needs_sign) {
        for (auto end = bytes.begin(); end != bytes.end();) {
            const auto start = std::find_if(end, bytes.end(), belongs);
            end = std::find_if_not(start, bytes.end(), belongs);
            const Stretch word{static_cast<std::size_t>(start - bytes.begin()),
                               static_cast<std::size_t>(end - bytes.begin())};
            if (word.size() >= kShortest && word.size() <= kLongest &&
                !(needs_sign && std::all_of(start, end, is_word_byte)))
                words.push_back(word);
        }
    };
    collect(is_word_byte, false);
    collect(is_in_id, true);
    return words;
}

std::vector<Bytes> words_in_responses(const Conversation& conversation) {
    constexpr std::size_t kMostBytes = 1024;
    constexpr std::size_t kMostWords = 256;
    constexpr std::size_t kLongestBinary = 64;
    std::set<Bytes> words;
    for (const Utterance& each : conversation) {
        if (each.is_ours || words.size() > kMostWords) continue;
        const ByteView bytes = ByteView(each.bytes).first(std::min(each.bytes.size(), kMostBytes));
        std::vector<Stretch> places = words_in_message(bytes);
        // A short binary response often ends with its id.
        for (const std::size_t size : {4, 8, 16}) {
            if (bytes.size() >= size && bytes.size() <= kLongestBinary && !looks_like_text(bytes))
                places.push_back({bytes.size() - size, bytes.size()});
        }
        for (const Stretch place : places)
            words.emplace(place.in(bytes).begin(), place.in(bytes).end());
    }
    return {words.begin(), words.end()};
}

void replace_everywhere(std::span<Mutant> messages, std::string_view old, ByteView word) {
    for (Mutant& each : messages) {
        const std::size_t at = as_text(each.data).rfind(old);
        if (at != std::string_view::npos)
            each = each.with({at, old.size(), {word.begin(), word.end()}});
    }
}

std::vector<Mutant> with_ids_echoed(const std::vector<Mutant>& messages,
                                    std::span<const Bytes> words) {
    constexpr std::size_t kMostLists = 32;
    std::set<std::string_view> ids;
    for (const Mutant& message : messages) {
        for (const Stretch place : words_in_message(message.data)) {
            if (looks_made_up(place.in(message.data))) ids.insert(as_text(place.in(message.data)));
        }
    }
    // The longer, the likelier an id.
    std::vector<std::string_view> ordered(ids.begin(), ids.end());
    std::ranges::stable_sort(ordered, std::greater(), &std::string_view::size);
    std::vector<Mutant> lists;
    for (const std::string_view id : ordered) {
        for (const Bytes& word : words) {
            if (lists.size() == kMostLists) return lists;
            if (word.size() != id.size() || as_text(word) == id || !looks_made_up(word)) continue;
            std::vector<Mutant> changed = messages;
            replace_everywhere(changed, id, word);
            lists.push_back(join_messages(changed));
        }
    }
    return lists;
}

}  // namespace branchfuzz
