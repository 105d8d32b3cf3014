#include "engine/mutate/mutator.h"

#include <algorithm>
#include <utility>

namespace branchfuzz {

Mutator::Mutator(std::uint64_t seed, std::vector<Bytes> tokens, std::size_t largest)
    : libfuzzer_(LibFuzzer::instance(static_cast<std::uint32_t>(seed ^ seed >> 32))),
      random_(seed),
      tokens_(std::move(tokens)),
      largest_(largest) {}

void Mutator::mutate(ByteView parent, std::span<const ByteView> donors, std::span<Bytes> mutants) {
    constexpr std::size_t kDeepestStack = 4;
    libfuzzer_.run([&] {
        for (Bytes& mutant : mutants) {
            mutant.assign(parent.begin(), parent.end());
            for (std::size_t left = 1 + random_.below(kDeepestStack); left > 0; --left) {
                mutate_once(mutant, donors);
            }
        }
    });
}

void Mutator::mutate_once(Bytes& data, std::span<const ByteView> donors) {
    if (!tokens_.empty() && random_.one_in(4)) {
        place(data, tokens_[random_.below(tokens_.size())]);
    } else if (!donors.empty() && random_.one_in(12)) {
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
