/// What the files that users type, dictionaries and grammars, have in common.
#pragma once

#include "tracer/base/files.h"
#include "tracer/base/text.h"

namespace branchfuzz {

constexpr std::size_t kLargestTypedFile = 16 << 20;

/// As UTF-8. Throws an Error, whose text continues a sentence about the file, if it is no text.
inline std::string text_of_typed_file(std::string_view file) {
    const bool is_utf16 = file.starts_with("\xff\xfe") || file.starts_with("\xfe\xff");
    std::optional<std::string> text = is_utf16 ? from_utf16(file) : std::string(file);
    if (!text) throw Error("is marked as UTF-16, and has a broken character");
    if (text->find('\0') != std::string::npos) throw Error("has a zero byte, so it is no text");
    return std::move(*text);
}

}  // namespace branchfuzz
