#include "tracer/process/warden/echoes.h"

#include <algorithm>
#include <set>
#include <vector>

namespace branchfuzz::warden {
namespace {

constexpr std::size_t kMostEchoes = 1024;

/// Letters, digits, and the signs of base 64 and UUIDs.
bool is_in_word(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("+/-_").find(letter) != std::string_view::npos;
}

bool is_text(std::string_view bytes) {
    return std::ranges::all_of(bytes, [](unsigned char byte) {
        return std::isprint(byte) != 0 || std::isspace(byte) != 0;
    });
}

std::vector<std::string_view> words_of(std::string_view text) {
    std::vector<std::string_view> words;
    for (const char* end = text.begin(); end != text.end();) {
        const char* const start = std::find_if(end, text.end(), is_in_word);
        end = std::find_if_not(start, text.end(), is_in_word);
        if (start != end) words.emplace_back(start, end);
    }
    return words;
}

/// All that the target has said before each of our steps, and after the last.
std::vector<std::string> responses_in(const abi::Conversation& conversation) {
    std::vector<std::string> responses(1);
    conversation.for_each([&](const abi::Conversation::Entry& entry, auto bytes) {
        entry.is_ours ? responses.emplace_back()
                      : responses.back().append(bytes.begin(), bytes.end());
    });
    return responses;
}

}  // namespace

Echoes::Echoes(const abi::Conversation& expected, const abi::Conversation& actual) {
    const std::vector<std::string> traced = responses_in(expected);
    const std::vector<std::string> real = responses_in(actual);
    for (std::size_t i = 0; i < std::min(traced.size(), real.size()); ++i)
        compare(traced[i], real[i]);
}

void Echoes::compare(std::string_view expected, std::string_view actual) {
    if (expected == actual || echoes_.size() > kMostEchoes) return;
    if (is_text(expected) && is_text(actual)) {
        if (compare_words(expected, actual)) return;
        compare_successors(expected, actual);
        if (expected.size() != actual.size()) return;
    }
    if (expected.size() == actual.size()) return compare_bytes(expected, actual);
    // A header may be followed by a body of any kind.
    for (std::size_t first = 0, second = 0; (first = expected.find('\n')) != std::string::npos &&
                                            (second = actual.find('\n')) != std::string::npos;) {
        compare_words(expected.substr(0, first), actual.substr(0, second));
        expected.remove_prefix(first + 1);
        actual.remove_prefix(second + 1);
    }
}

/// False unless they have equally many.
bool Echoes::compare_words(std::string_view expected, std::string_view actual) {
    constexpr std::size_t kShortest = 3;
    const std::vector<std::string_view> traced = words_of(expected);
    const std::vector<std::string_view> real = words_of(actual);
    if (traced.size() != real.size()) return false;
    for (std::size_t i = 0; i < traced.size(); ++i) {
        if (traced[i] != real[i] && traced[i].size() >= kShortest)
            echoes_[std::string(traced[i])] = real[i];
    }
    return true;
}

/// Pairs the words that only one of them has, if they follow the same word.
void Echoes::compare_successors(std::string_view expected, std::string_view actual) {
    const std::vector<std::string_view> traced = words_of(expected);
    const std::vector<std::string_view> real = words_of(actual);
    const std::set all_traced(traced.begin(), traced.end());
    const std::set all_real(real.begin(), real.end());
    std::map<std::string_view, std::string_view> successors;
    for (std::size_t i = 1; i < real.size(); ++i) {
        if (!all_traced.contains(real[i])) successors.emplace(real[i - 1], real[i]);
    }
    for (std::size_t i = 1; i < traced.size(); ++i) {
        const auto other = successors.find(traced[i - 1]);
        if (other != successors.end() && !all_real.contains(traced[i]))
            compare_words(traced[i], other->second);
    }
}

void Echoes::compare_bytes(std::string_view expected, std::string_view actual) {
    for (std::size_t start = 0, end = 0; start < expected.size(); start = end) {
        end = start + 1;
        if (expected[start] == actual[start]) continue;
        // One byte of a random value may be the same by chance.
        for (std::size_t at = end; at < std::min(end + 2, expected.size()); ++at) {
            if (expected[at] != actual[at]) end = at + 1;
        }
        // Two values may be neighbours, and come back apart.
        for (const std::size_t size : {end - start, std::size_t{8}, std::size_t{4}}) {
            for (std::size_t at = start; size > 1 && at + size <= end; at += size)
                echoes_[std::string(expected.substr(at, size))] = actual.substr(at, size);
        }
    }
}

std::string Echoes::apply(std::string_view message) const {
    std::string changed;
    while (!message.empty()) {
        const std::pair<const std::string, std::string>* longest = nullptr;
        for (auto echo = echoes_.lower_bound(message.substr(0, 1));
             echo != echoes_.end() && echo->first.front() == message.front(); ++echo) {
            if (message.starts_with(echo->first)) longest = &*echo;
        }
        changed += longest != nullptr ? std::string_view(longest->second) : message.substr(0, 1);
        message.remove_prefix(longest != nullptr ? longest->first.size() : 1);
    }
    return changed;
}

}  // namespace branchfuzz::warden
