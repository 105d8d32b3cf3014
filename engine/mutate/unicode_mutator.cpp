#include "engine/mutate/unicode_mutator.h"

#include <unistr.h>

#include "engine/mutate/input_size.h"
#include "engine/mutate/text_pieces.h"

namespace branchfuzz {
namespace {

enum class TextForm : std::uint8_t { utf8, utf16_little, utf16_big };
constexpr std::size_t kTextForms = 3;
constexpr char32_t kByteOrderMark = 0xfeff;

/// What is ill-formed becomes U+FFFD.
std::u32string characters_of(ByteView bytes, TextForm form) {
    std::u32string text;
    ucs4_t character = 0;
    if (form == TextForm::utf8) {
        for (std::size_t at = 0; at < bytes.size(); text += char32_t{character})
            at += u8_mbtouc(&character, &bytes[at], bytes.size() - at);
        return text;
    }
    const Encoding unit{2, form == TextForm::utf16_big};
    std::vector<std::uint16_t> units(bytes.size() / 2);
    for (std::size_t at = 0; at < units.size(); ++at) units[at] = unit.load(&bytes[2 * at]);
    for (std::size_t at = 0; at < units.size(); text += char32_t{character})
        at += u16_mbtouc(&character, &units[at], units.size() - at);
    return text;
}

void write_characters(std::u32string_view text, TextForm form, Bytes& bytes) {
    const Encoding unit{2, form == TextForm::utf16_big};
    bytes.resize(4 * text.size());
    std::size_t size = 0;
    for (const char32_t character : text) {
        if (form == TextForm::utf8) {
            size += std::max(u8_uctomb(&bytes[size], character, 4), 0);
            continue;
        }
        std::array<std::uint16_t, 2> units{};
        const int count = u16_uctomb(units.data(), character, units.size());
        for (int i = 0; i < count; ++i, size += 2) unit.store(units[i], &bytes[size]);
    }
    bytes.resize(size);
}

/// Nothing unless its first characters are mostly printable ASCII in one of the forms.
std::optional<TextForm> form_of(ByteView bytes) {
    constexpr std::size_t kLooked = 128;
    if (bytes.size() > kWindowSize) return std::nullopt;
    if (looks_like_text(bytes)) return TextForm::utf8;
    for (const TextForm form : {TextForm::utf16_little, TextForm::utf16_big}) {
        Bytes narrow;
        for (const char32_t each :
             characters_of(bytes.first(std::min(bytes.size(), kLooked)), form))
            narrow.push_back(each < 0x80 ? each : 0);
        if (looks_like_text(narrow)) return form;
    }
    return std::nullopt;
}

}  // namespace

bool UnicodeMutator::suits(const Parent& parent) const {
    return form_of(parent.data).has_value();
}

void UnicodeMutator::mutate(const Parent& parent, std::span<const Parent> donors,
                            std::vector<Mutant>& mutants) {
    const TextForm own = form_of(parent.data).value_or(TextForm::utf8);
    std::vector<std::u32string> texts{characters_of(parent.data, own)};
    for (const Parent& donor : donors) {
        if (const std::optional<TextForm> form = form_of(donor.data))
            texts.push_back(characters_of(donor.data, *form));
    }
    std::u32string text;
    for (std::size_t index = 0; index < mutants.size(); ++index) {
        text = texts.front();
        // The first ones are the same text in each form.
        const bool only_converts = index < kTextForms;
        auto form = static_cast<TextForm>(only_converts ? index : random_.below(kTextForms));
        if (!only_converts && random_.one_in(2)) form = own;
        for (std::size_t left = only_converts && form != own ? 0 : random_.small(3); left > 0;
             --left)
            change(text, texts);
        if (form != own && !text.starts_with(kByteOrderMark) &&
            random_.one_in(form == TextForm::utf8 ? 16 : 1))
            text.insert(0, 1, kByteOrderMark);
        Mutant& mutant = mutants[index];
        mutant.layout = {};
        write_characters(text, form, mutant.data);
        // It may now end inside a character.
        if (!only_converts && random_.one_in(8))
            mutant.truncate(mutant.data.size() - std::min(mutant.data.size(), random_.small(3)));
        complete(mutant, parent, largest_);
    }
}

void UnicodeMutator::change(std::u32string& text, std::span<const std::u32string> donors) {
    constexpr std::size_t kLongestPiece = 64;
    const std::size_t at = random_.below(text.size() + 1);
    const std::u32string& donor = random_.pick(donors);
    switch (random_.below(8)) {
        case 0: text.erase(at, random_.small(kLongestPiece)); break;
        case 1: text.replace(at, std::u32string::npos, random_.below(2), any_character()); break;
        case 2:
        case 3:
            text.replace(at, random_.below(2) * random_.small(kLongestPiece), donor,
                         random_.below(donor.size() + 1), random_.small(kLongestPiece));
            break;
        default: text.replace(at, random_.below(2), 1, any_character());
    }
}

/// Half are ASCII. The rest have each length, and are letters, marks, spaces, ends of lines, the
/// last of a range, or no characters at all.
char32_t UnicodeMutator::any_character() {
    static constexpr std::array<char32_t, 20> kTelling{
        0x80,   0x85,   0xa0,   0xb7,   0xdf,   0xe9,   0x130,  0x301,   0x7ff,   0x800,
        0x2028, 0x2029, 0x3005, 0x4e2d, 0xfeff, 0xfffd, 0xfffe, 0x10000, 0x1f600, 0x10ffff};
    if (random_.one_in(2)) return random_.below(0x80);
    return random_.one_in(4) ? random_.small(0xd7ff) : random_.pick(kTelling);
}

}  // namespace branchfuzz
