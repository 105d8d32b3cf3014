#pragma once

#include <array>
#include <cctype>

#include "engine/edit/layout.h"

namespace branchfuzz {

inline bool is_word_byte(std::uint8_t byte) {
    return std::isalnum(byte) != 0 || byte == '_';
}

/// Whether it starts with mostly printable ASCII.
bool looks_like_text(ByteView input);

/// The parts of a text that can take each other's place, as its punctuation shows them.
struct TextPieces {
    enum Kind : std::uint8_t {
        word,
        number,
        quoted,
        /// Brackets and what they hold.
        group,
        /// What stands between separators, brackets or `=`.
        value,
        /// With the comma or semicolon that ends it.
        item,
        line,
        /// Of markup.
        attribute,
        tag,
        element,
        kind_count,
    };

    struct Piece {
        Stretch place;
        /// Pieces of one kind and context were seen in like surroundings.
        std::uint16_t context = 0;
    };

    explicit TextPieces(ByteView given);

    ByteView text;
    std::array<std::vector<Piece>, kind_count> pieces;
};

}  // namespace branchfuzz
