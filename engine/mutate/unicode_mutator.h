#pragma once

#include "engine/mutate/mutator.h"
#include "engine/mutate/random.h"

namespace branchfuzz {

/// Changes a text by whole characters, and writes it in UTF-8 or in either order of UTF-16. A
/// parser often has code of its own for each encoding and for each length of character, and changes
/// of bytes seldom keep those well-formed.
class UnicodeMutator final : public Mutator {
public:
    UnicodeMutator(std::size_t largest, std::uint64_t seed) : largest_(largest), random_(seed) {}

    [[nodiscard]] std::string name() const override { return "unicode"; }
    [[nodiscard]] bool suits(const Parent& parent) const override;
    void mutate(const Parent& parent, std::span<const Parent> donors,
                std::vector<Mutant>& mutants) override;

private:
    void change(std::u32string& text, std::span<const std::u32string> donors);
    char32_t any_character();

    std::size_t largest_;
    Random random_;
};

}  // namespace branchfuzz
