#include "engine/mutate/text_mutator.h"

#include "engine/mutate/input_size.h"
#include "engine/mutate/repetition.h"

namespace branchfuzz {

bool TextMutator::suits(const Parent& parent) const {
    return parent.data.size() <= kWindowSize && looks_like_text(parent.data);
}

void TextMutator::mutate(const Parent& parent, std::span<const Parent> donors,
                         std::vector<Mutant>& mutants) {
    lists_ = tokens_.lists();
    texts_.clear();
    texts_.emplace_back(parent.data);
    for (const Parent& donor : donors) {
        if (suits(donor)) texts_.emplace_back(donor.data);
    }
    std::vector<Patch> patches;
    for (Mutant& mutant : mutants) {
        patches.resize(random_.small(4));
        for (Patch& patch : patches) patch = choose_patch();
        apply_from_the_end(parent, patches, mutant);
        complete(mutant, parent, largest_);
    }
}

Patch TextMutator::choose_patch() {
    const TextPieces& own = texts_.front();
    // Every text has a line.
    Kind kind = Kind::word;
    if (!random_.one_in(5) || own.pieces[kind].empty()) {
        do {
            kind = static_cast<Kind>(random_.below(Kind::kind_count));
        } while (own.pieces[kind].empty());
    }
    const Piece& piece = random_.pick(own.pieces[kind]);
    const Stretch place = piece.place;
    const ByteView text = place.in(own.text);
    const bool is_in_list = kind >= Kind::item;
    switch (random_.below(12)) {
        case 0: return {place.start, place.size(), {}};
        case 1: return {place.start, place.size(), nested(kind, text)};
        case 2: return {random_.one_in(2) ? place.start : place.end, 0, any_token()};
        case 3:
            if (is_in_list || random_.one_in(4))
                return {place.start, 0, wrapped({}, text, {}, repetitions(random_, text.size()))};
            break;
        case 4:
        case 5:
        case 6:
        case 7:
            if (is_in_list)
                return {random_.one_in(2) ? place.start : place.end, 0, stand_in(kind, piece)};
            break;
        default: break;
    }
    return {place.start, place.size(), stand_in(kind, piece)};
}

Bytes TextMutator::stand_in(Kind kind, const Piece& piece) {
    static constexpr std::array<std::string_view, 14> kNumbers{
        "0",     "1",          "-1",         "2",   "16",   "255",  "256",
        "65536", "2147483647", "4294967296", "0.5", "1e21", "1e-7", "0x7f"};
    if (kind == Kind::word && random_.one_in(2)) return any_token();
    if (kind == Kind::quoted && random_.one_in(4)) {
        const ByteView quote = piece.place.in(texts_.front().text).first(1);
        return wrapped(any_token(), quote, quote, 1);
    }
    ByteView found = as_bytes(random_.pick(kNumbers));
    if (kind == Kind::number && random_.one_in(2)) return {found.begin(), found.end()};
    // These all stand for a value.
    if (kind <= Kind::value && random_.one_in(4))
        kind = static_cast<Kind>(random_.below(Kind::value + 1));
    for (int tries = 0; tries < 12; ++tries) {
        const TextPieces& source = random_.pick(texts_);
        if (source.pieces[kind].empty()) continue;
        const Piece& other = random_.pick(source.pieces[kind]);
        found = other.place.in(source.text);
        if (other.context == piece.context &&
            found.data() != &texts_.front().text[piece.place.start])
            break;
    }
    return {found.begin(), found.end()};
}

/// Where one piece holds another of its kind, what lies around that can go around any.
Bytes TextMutator::nested(Kind kind, ByteView inner) {
    if (kind < Kind::group) kind = Kind::value;
    for (int tries = 0; tries < 16; ++tries) {
        const TextPieces& source = random_.pick(texts_);
        const std::vector<Piece>& pieces = source.pieces[kind];
        if (pieces.size() < 2) continue;
        // A piece is listed after those that it holds.
        const std::size_t index = 1 + random_.below(pieces.size() - 1);
        const Stretch outer = pieces[index].place;
        const Stretch hole = pieces[index - random_.small(index)].place;
        if (!outer.holds(hole) || outer == hole) continue;
        return wrapped(inner, Stretch{outer.start, hole.start}.in(source.text),
                       Stretch{hole.end, outer.end}.in(source.text),
                       repetitions(random_, outer.size() - hole.size()));
    }
    return {inner.begin(), inner.end()};
}

Bytes TextMutator::any_token() {
    for (int tries = 0; tries < 8; ++tries) {
        const std::vector<Bytes>& tokens = *random_.pick(lists_);
        if (!tokens.empty()) return random_.pick(tokens);
    }
    return {static_cast<std::uint8_t>(' ' + random_.below(95))};
}

}  // namespace branchfuzz
