#include "engine/mutate/mutator.h"

#include <algorithm>
#include <utility>

#include "engine/mutate/input_size.h"
#include "engine/mutate/patch.h"

namespace branchfuzz {

Mutator::Mutator(std::uint64_t seed, std::vector<Bytes> tokens, std::size_t largest)
    : libfuzzer_(LibFuzzer::instance(static_cast<std::uint32_t>(seed ^ seed >> 32))),
      random_(seed),
      tokens_{std::move(tokens)},
      largest_(largest) {}

void Mutator::mutate(ByteView parent, std::span<const ByteView> donors, std::span<Bytes> mutants) {
    libfuzzer_.run([&] {
        const std::scoped_lock held(tokens_mutex_);
        for (Bytes& mutant : mutants) {
            if (parent.size() > kLargestSmallInput) {
                mutate_window(parent, donors, mutant);
            } else {
                mutant.assign(parent.begin(), parent.end());
                mutate_stack(mutant, donors);
            }
        }
    });
}

void Mutator::mutate_stack(Bytes& data, std::span<const ByteView> donors) {
    constexpr std::size_t kDeepestStack = 4;
    for (std::size_t left = 1 + random_.below(kDeepestStack); left > 0; --left)
        mutate_once(data, donors);
}

void Mutator::mutate_window(ByteView parent, std::span<const ByteView> donors, Bytes& mutant) {
    // Headers and indexes lie at the two ends.
    const std::size_t last = parent.size() - kWindowSize;
    const std::size_t start = random_.one_in(2) ? random_.below(last + 1) : random_.below(2) * last;
    const ByteView window = parent.subspan(start, kWindowSize);
    Patch patch{start, kWindowSize, {window.begin(), window.end()}};
    mutate_stack(patch.bytes, donors);
    mutant = patch.applied_to(parent);
    mutant.resize(std::min(mutant.size(), largest_));
}

void Mutator::add_token(Source source, ByteView token) {
    constexpr std::size_t kMostTokens = 8192;
    const std::scoped_lock held(tokens_mutex_);
    std::vector<Bytes>& tokens = tokens_[static_cast<std::size_t>(source)];
    if (source == Source::compare) {
        if (!known_tokens_.emplace(token.begin(), token.end()).second) return;
        if (tokens.size() == kMostTokens) {
            known_tokens_.erase(tokens.front());
            tokens.erase(tokens.begin());
        }
    }
    if (tokens.size() < kMostTokens) tokens.emplace_back(token.begin(), token.end());
}

std::vector<Bytes> Mutator::learned_tokens() {
    const std::scoped_lock held(tokens_mutex_);
    return tokens_[static_cast<std::size_t>(Source::compare)];
}

/// Mostly none.
const Bytes* Mutator::choose_token() {
    constexpr std::array<std::size_t, 3> kOdds{4, 12, 16};
    for (std::size_t source = 0; source < tokens_.size(); ++source) {
        const std::vector<Bytes>& tokens = tokens_[source];
        if (!tokens.empty() && random_.one_in(kOdds[source]))
            return &tokens[random_.below(tokens.size())];
    }
    return nullptr;
}

/// Writes a number that tends to lie on a boundary, at a place where a field could be.
void Mutator::change_field(Bytes& data) {
    const Encoding encoding{std::size_t{1} << random_.below(3), random_.one_in(3)};
    if (data.size() < encoding.size) return;
    const std::size_t at = random_.below(data.size() / encoding.size) * encoding.size;
    const std::uint64_t power = std::uint64_t{1} << random_.below((8 * encoding.size) + 1);
    const std::uint64_t value = random_.one_in(2) ? random_.below(48) : power - random_.below(2);
    std::ranges::copy(encoding.write(value), &data[at]);
}

/// Puts `word` in place of the letters and digits around some position.
void Mutator::replace_word(Bytes& data, ByteView word) {
    const auto is_in_word = [&](std::size_t at) {
        return at < data.size() && (std::isalnum(data[at]) != 0 || data[at] == '_');
    };
    std::size_t start = random_.below(data.size() + 1);
    std::size_t end = start;
    while (is_in_word(start - 1)) --start;
    while (is_in_word(end)) ++end;
    data = Patch{start, end - start, {word.begin(), word.end()}}.applied_to(data);
}

void Mutator::mutate_once(Bytes& data, std::span<const ByteView> donors) {
    if (const Bytes* token = choose_token()) {
        random_.one_in(3) ? replace_word(data, *token) : place(data, *token);
    } else if (random_.one_in(8)) {
        change_field(data);
    } else if (!donors.empty() && random_.one_in(4)) {
        splice(data, donors[random_.below(donors.size())]);
    } else {
        // Inputs grow slowly, since each byte makes every other less likely to be mutated.
        LibFuzzer::mutate(data, std::min(largest_, data.size() + 32 + (data.size() / 4)));
    }
    if (data.size() > largest_) data.resize(largest_);
}

void Mutator::splice(Bytes& data, ByteView donor) {
    if (donor.empty()) return;
    const ByteView tail = donor.subspan(random_.below(donor.size()));
    if (random_.one_in(2)) {
        // Short pieces are the likelier.
        place(data, tail.first(1 + random_.below(1 + random_.below(tail.size()))));
        return;
    }
    // Binary formats hold offsets, so the tail keeps its position where it can.
    const std::size_t position = donor.size() - tail.size();
    data.resize(position <= data.size() ? position : random_.below(data.size() + 1));
    data.insert(data.end(), tail.begin(), tail.end());
}

/// Inserts the piece somewhere, or writes it over what is there.
void Mutator::place(Bytes& data, ByteView piece) {
    const std::size_t at = random_.below(data.size() + 1);
    if (random_.one_in(2)) {
        data.insert(data.begin() + static_cast<long>(at), piece.begin(), piece.end());
        return;
    }
    data.resize(std::max(data.size(), at + piece.size()));
    std::ranges::copy(piece, data.begin() + static_cast<long>(at));
}

}  // namespace branchfuzz
