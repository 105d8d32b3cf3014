#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "engine/mutate/libfuzzer.h"
#include "engine/mutate/random.h"

namespace branchfuzz {

/// Makes mutants: a short stack of libFuzzer's mutations, dictionary tokens and splices.
/// Thread-safe. With one caller, the seed decides every mutant.
class Mutator {
public:
    Mutator(std::uint64_t seed, std::vector<Bytes> tokens, std::size_t largest);

    /// Replaces each of `mutants` with a mutant of `parent`, of 1 to `largest` bytes. Splices take
    /// their bytes from `donors`.
    void mutate(ByteView parent, std::span<const ByteView> donors, std::span<Bytes> mutants);

    /// Where a token comes from, the most trusted first.
    enum class Source : std::uint8_t { user, compare, module };
    /// A source keeps a few thousand. Of those from compares it keeps the latest, and each once.
    void add_token(Source source, ByteView token);
    /// Those from compares, oldest first.
    [[nodiscard]] std::vector<Bytes> learned_tokens();

private:
    void mutate_stack(Bytes& data, std::span<const ByteView> donors);
    void mutate_window(ByteView parent, std::span<const ByteView> donors, Bytes& mutant);
    void mutate_once(Bytes& data, std::span<const ByteView> donors);
    void splice(Bytes& data, ByteView donor);
    void change_field(Bytes& data);
    void replace_word(Bytes& data, ByteView word);
    const Bytes* choose_token();
    void place(Bytes& data, ByteView piece);

    LibFuzzer& libfuzzer_;
    /// Used only within LibFuzzer::run, where callers take turns.
    Random random_;
    std::mutex tokens_mutex_;
    std::array<std::vector<Bytes>, 3> tokens_;
    std::set<Bytes> known_tokens_;
    std::size_t largest_;
};

}  // namespace branchfuzz
