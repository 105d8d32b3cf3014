#include "tracer/base/text.h"

#include <fmt/core.h>
#include <uniconv.h>
#include <unictype.h>
#include <unistr.h>

#include <cctype>
#include <memory>

#include "tracer/base/bytes.h"

namespace branchfuzz {
namespace {

/// The length of the character that `text` starts with, if a terminal only shows it; else 0.
std::size_t harmless_length(std::string_view text) {
    ucs4_t code = 0;
    const int length = u8_mbtoucr(&code, as_bytes(text).data(), text.size());
    constexpr std::uint32_t kControls =
        UC_CATEGORY_MASK_Cc | UC_CATEGORY_MASK_Zl | UC_CATEGORY_MASK_Zp;
    const bool acts =
        uc_is_general_category_withtable(code, kControls) || uc_is_property_bidi_control(code);
    return length > 0 && !acts ? length : 0;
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

bool is_utf8(std::string_view text) {
    return u8_check(as_bytes(text).data(), text.size()) == nullptr;
}

std::optional<std::string> from_utf16(std::string_view bytes) {
    std::size_t size = 0;
    const std::unique_ptr<std::uint8_t, void (*)(void*)> text(
        u8_conv_from_encoding("UTF-16", iconveh_error, bytes.data(), bytes.size(), nullptr, nullptr,
                              &size),
        std::free);
    return text ? std::optional<std::string>(as_text({text.get(), size})) : std::nullopt;
}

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

std::string shell_words(const std::vector<std::string>& words) {
    std::string line;
    for (const std::string& word : words) {
        const bool plain = !word.empty() && std::ranges::all_of(word, [](unsigned char letter) {
            return std::isalnum(letter) != 0 ||
                   std::string_view("@%+=:,./_-").find(static_cast<char>(letter)) !=
                       std::string_view::npos;
        });
        const bool has_escapes = printable(word) != word;
        std::string quoted;
        for (const char letter : word) {
            if (has_escapes && (letter == '\\' || letter == '\'')) quoted += '\\';
            quoted += letter == '\'' && !has_escapes ? "'\\''" : std::string{letter};
        }
        line += line.empty() ? "" : " ";
        line += plain ? word : (has_escapes ? "$'" : "'") + printable(quoted) + '\'';
    }
    return line;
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
