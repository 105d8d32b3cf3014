/// Dictionaries in the syntax of AFL++ and of libFuzzer, however an editor saved them.
///
/// A line is `"value"`, `name="value"` or `name@level="value"`, and may end in a `#` comment. The
/// escapes are `\\`, `\"`, `\xHH`, `\n`, `\r` and `\t`. The file is UTF-8, or UTF-16 with a
/// byte-order mark. Limits: 16 MiB a file, and 1,024 bytes a token.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "tracer/base/bytes.h"

namespace branchfuzz {

constexpr std::size_t kLongestToken = 1024;

struct ParsedDictionary {
    struct Problem {
        std::size_t line;
        std::string what;
    };

    std::vector<Bytes> tokens;
    /// The lines that gave no token.
    std::vector<Problem> problems;
};

/// Throws an Error, whose text continues a sentence about the file, if that is no text.
ParsedDictionary parse_dictionary(ByteView file);

/// In the part of the syntax that AFL++ and libFuzzer both read, under a comment with its format.
std::string format_dictionary(const std::vector<Bytes>& tokens);

/// Loads a dictionary file, or a folder with a raw token in each file, and warns of each bad line.
/// Throws an Error if it cannot be read.
std::vector<Bytes> load_dictionary(const std::filesystem::path& given);

/// The value of -x without the level of AFL++'s FILE@LEVEL, since all levels are loaded.
std::filesystem::path dictionary_file(const std::filesystem::path& given);

}  // namespace branchfuzz
