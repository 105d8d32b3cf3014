/// Text from a target or a file name is never printed raw.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace branchfuzz {

bool is_utf8(std::string_view text);

/// As UTF-8, by the byte-order mark that it starts with. Nothing if a character is broken.
std::optional<std::string> from_utf16(std::string_view bytes);

/// For a terminal: control characters, direction overrides and broken UTF-8 become `\xHH`.
std::string printable(std::string_view text);

/// For one field of a line: as `printable`, and spaces and backslashes become `\xHH` too.
std::string as_field(std::string_view text);

/// The reverse of `as_field`.
std::string from_field(std::string_view field);

/// For a file name, or a file that a shell evaluates: all but letters, digits and `._+-` become
/// `_`.
std::string plain_word(std::string_view text, std::size_t longest = 64);

/// For the text or a quoted attribute of HTML or SVG: as `printable`, with entities for markup.
std::string as_markup(std::string_view text);

/// As a shell would take them, with nothing that a terminal acts on.
std::string shell_words(const std::vector<std::string>& words);

/// Removes the first line from `text`, and returns it without its end.
std::string_view take_line(std::string_view& text);

/// The cause that an error's message gives, without the way out.
inline std::string first_sentence(std::string_view message) {
    return std::string(message.substr(0, message.find(".\n")));
}

/// The value of a hexadecimal digit, or -1.
int hex_digit(char digit);

}  // namespace branchfuzz
