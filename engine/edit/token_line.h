#pragma once

#include <fmt/core.h>

#include <string>

#include "tracer/base/bytes.h"

namespace branchfuzz {

/// A token as AFL's and libFuzzer's dictionaries have it, such as `"\x7fELF"`.
inline std::string token_line(ByteView token) {
    std::string line = "\"";
    for (const std::uint8_t byte : token) {
        const bool is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
        line += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\x{:02x}", byte);
    }
    return line + '"';
}

}  // namespace branchfuzz
