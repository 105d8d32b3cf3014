#include "tracer/base/text.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cctype>

namespace branchfuzz {
namespace {

/// The length of the character that `text` starts with, if a terminal only shows it; else 0.
std::size_t harmless_length(std::string_view text) {
    const auto first = static_cast<unsigned char>(text.front());
    const std::size_t length = std::countl_one(first);
    if (length == 0) return first >= ' ' && first != 0x7f ? 1 : 0;
    if (length == 1 || length > 4 || length > text.size()) return 0;

    char32_t code = first & (0x7f >> length);
    for (const char next : text.substr(1, length - 1)) {
        if ((next & 0xc0) != 0x80) return 0;
        code = code << 6 | (next & 0x3f);
    }
    constexpr std::array<char32_t, 5> kLeast{0, 0, 0xa0, 0x800, 0x10000};
    const bool valid =
        code >= kLeast[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
    const bool redirects = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return valid && !redirects ? length : 0;
}

std::string escape(std::string_view text, std::string_view also) {
    std::string result;
    while (!text.empty()) {
        const bool listed = also.find(text.front()) != std::string_view::npos;
        const std::size_t length = listed ? 0 : harmless_length(text);
        result += length != 0 ? std::string(text.substr(0, length))
                              : fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return result;
}

}  // namespace

std::string printable(std::string_view text) {
    return escape(text, "");
}

std::string as_field(std::string_view text) {
    return escape(text, " \\");
}

std::string from_field(std::string_view field) {
    std::string result;
    while (!field.empty()) {
        const bool escaped = field.size() >= 4 && field.starts_with("\\x") &&
                             hex_digit(field[2]) >= 0 && hex_digit(field[3]) >= 0;
        result += escaped ? static_cast<char>((hex_digit(field[2]) * 16) + hex_digit(field[3]))
                          : field.front();
        field.remove_prefix(escaped ? 4 : 1);
    }
    return result;
}

std::string plain_word(std::string_view text, std::size_t longest) {
    std::string word(text.substr(0, longest));
    for (char& letter : word) {
        const bool plain = std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
                           std::string_view("._+-").find(letter) != std::string_view::npos;
        if (!plain) letter = '_';
    }
    return word;
}

std::string as_markup(std::string_view text) {
    std::string result;
    for (const char letter : printable(text)) {
        const bool is_markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
        result += is_markup ? "&#" + std::to_string(int{letter}) + ';' : std::string{letter};
    }
    return result;
}

std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    return line;
}

int hex_digit(char digit) {
    if (digit >= '0' && digit <= '9') return digit - '0';
    if (digit >= 'a' && digit <= 'f') return digit - 'a' + 10;
    if (digit >= 'A' && digit <= 'F') return digit - 'A' + 10;
    return -1;
}

}  // namespace branchfuzz
