#pragma once

#include "engine/mutate/mutator.h"
#include "engine/mutate/random.h"
#include "engine/mutate/tokens.h"

namespace branchfuzz {

/// Stacks changes that know nothing of a format: bits, numbers, blocks, tokens and splices.
class ByteMutator final : public Mutator {
public:
    /// How many changes a mutant gets: 1 to 4, or 4 to 64.
    enum class Depth : std::uint8_t { shallow, deep };

    ByteMutator(Tokens& tokens, std::size_t largest, std::uint64_t seed,
                Depth depth = Depth::shallow)
        : tokens_(tokens), largest_(largest), random_(seed), depth_(depth) {}

    [[nodiscard]] std::string name() const override {
        return depth_ == Depth::deep ? "many-bytes" : "bytes";
    }
    [[nodiscard]] bool suits(const Parent& /*parent*/) const override { return true; }
    void mutate(const Parent& parent, std::span<const Parent> donors,
                std::vector<Mutant>& mutants) override;

private:
    void change_often(Mutant& mutant, std::span<const Parent> donors);
    void change_window(ByteView parent, std::span<const Parent> donors, Mutant& mutant);
    void change(Mutant& mutant, std::span<const Parent> donors);
    void change_in_place(Bytes& data);
    void change_size(Mutant& mutant);
    void change_number(Bytes& data);
    void change_digits(Mutant& mutant);
    void splice(Mutant& mutant, ByteView donor);
    void replace_word(Mutant& mutant, ByteView word);
    void place(Mutant& mutant, ByteView piece);
    const Bytes* choose_token();
    std::uint8_t any_byte();

    Tokens& tokens_;
    Tokens::Lists lists_;
    std::size_t largest_;
    Random random_;
    Depth depth_;
    Bytes piece_;
};

}  // namespace branchfuzz
