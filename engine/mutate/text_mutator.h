#pragma once

#include "engine/mutate/mutator.h"
#include "engine/mutate/random.h"
#include "engine/mutate/text_pieces.h"
#include "engine/mutate/tokens.h"

namespace branchfuzz {

/// Exchanges, repeats and nests the pieces of a text. A piece goes where the corpus has its like.
class TextMutator final : public Mutator {
public:
    TextMutator(Tokens& tokens, std::size_t largest, std::uint64_t seed)
        : tokens_(tokens), largest_(largest), random_(seed) {}

    [[nodiscard]] std::string name() const override { return "text"; }
    [[nodiscard]] bool suits(const Parent& parent) const override;
    void mutate(const Parent& parent, std::span<const Parent> donors,
                std::vector<Mutant>& mutants) override;

private:
    using Kind = TextPieces::Kind;
    using Piece = TextPieces::Piece;

    Patch choose_patch();
    Bytes stand_in(Kind kind, const Piece& piece);
    Bytes nested(Kind kind, ByteView inner);
    Bytes any_token();

    Tokens& tokens_;
    Tokens::Lists lists_;
    std::size_t largest_;
    Random random_;
    /// The parent, and then the donors.
    std::vector<TextPieces> texts_;
};

}  // namespace branchfuzz
