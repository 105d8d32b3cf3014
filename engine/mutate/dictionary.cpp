#include "engine/mutate/dictionary.h"

#include <algorithm>

#include "engine/edit/token_line.h"
#include "engine/mutate/typed_file.h"
#include "tracer/base/error.h"
#include "tracer/base/files.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

constexpr std::string_view kBlanks = " \t";

/// The text between the quotes. A quote inside needs no escape, so the last one that could end the
/// line closes it.
std::string_view quoted_value(std::string_view line) {
    const std::size_t open = line.find('"');
    if (open == std::string_view::npos) throw Error("it has no value in quotes");
    for (std::size_t close = line.rfind('"'); close > open; close = line.rfind('"', close - 1)) {
        const std::size_t rest = line.find_first_not_of(kBlanks, close + 1);
        if (rest == std::string_view::npos || line[rest] == '#') {
            return line.substr(open + 1, close - open - 1);
        }
    }
    throw Error("its value does not end in a quote");
}

std::uint8_t take_escape(std::string_view& rest) {
    constexpr std::string_view kNames = "\\\"nrt";
    constexpr std::string_view kValues = "\\\"\n\r\t";
    if (rest.size() >= 3 && rest[0] == 'x' && hex_digit(rest[1]) >= 0 && hex_digit(rest[2]) >= 0) {
        const int value = (hex_digit(rest[1]) * 16) + hex_digit(rest[2]);
        rest.remove_prefix(3);
        return static_cast<std::uint8_t>(value);
    }
    const std::size_t index = rest.empty() ? std::string_view::npos : kNames.find(rest[0]);
    if (index == std::string_view::npos)
        throw Error(R"(it has an unknown escape; write \\ or \xHH)");
    rest.remove_prefix(1);
    return kValues[index];
}

void check_length(const Bytes& token) {
    if (token.empty()) throw Error("it is empty");
    if (token.size() > kLongestToken) throw Error("it is longer than {} bytes", kLongestToken);
}

Bytes parse_token(std::string_view line) {
    Bytes token;
    for (std::string_view rest = quoted_value(line); !rest.empty();) {
        const char next = rest.front();
        rest.remove_prefix(1);
        token.push_back(next == '\\' ? take_escape(rest) : next);
    }
    check_length(token);
    return token;
}

std::vector<Bytes> load_folder(const fs::path& folder) {
    std::error_code error;
    std::vector<fs::path> files(fs::directory_iterator(folder, error), fs::directory_iterator{});
    if (error) throw Error("cannot read the dictionary {}: {}.", shown(folder), error.message());
    std::ranges::sort(files);
    std::vector<Bytes> tokens;
    for (const fs::path& file : files) {
        try {
            if (!fs::is_regular_file(file, error)) throw Error("it is not a file");
            Bytes token = read_file(file, kLongestToken + 1);
            check_length(token);
            tokens.push_back(std::move(token));
        } catch (const Error& problem) {
            warn(fmt::format("{}: token skipped: {}", shown(file), problem.what()));
        }
    }
    return tokens;
}

}  // namespace

ParsedDictionary parse_dictionary(ByteView file) {
    constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
    const std::string text = text_of_typed_file(as_text(file));
    ParsedDictionary dictionary;
    std::string_view rest = text;
    for (std::size_t number = 1; !rest.empty(); ++number) {
        std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
        rest.remove_prefix(line.size());
        rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest.size(), 1));

        // Files that were joined have a mark in the middle too.
        if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
        line.remove_prefix(std::min(line.find_first_not_of(kBlanks), line.size()));
        if (line.empty() || line.starts_with('#')) continue;
        try {
            dictionary.tokens.push_back(parse_token(line));
        } catch (const Error& problem) {
            dictionary.problems.push_back({number, problem.what()});
        }
    }
    return dictionary;
}

std::string format_dictionary(const std::vector<Bytes>& tokens) {
    std::string text = "# Tokens that branchfuzz has learned. Format 1.\n";
    for (const Bytes& token : tokens) text += token_line(token) + '\n';
    return text;
}

fs::path dictionary_file(const fs::path& given) {
    std::error_code ignored;
    const std::size_t at = given.native().find_last_not_of("0123456789");
    const bool has_level =
        !fs::exists(given, ignored) && at != std::string::npos && given.native()[at] == '@';
    return has_level ? fs::path(given.native().substr(0, at)) : given;
}

std::vector<Bytes> load_dictionary(const fs::path& given) {
    const fs::path path = dictionary_file(given);
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) return load_folder(path);
    const Bytes file = read_file(path, kLargestTypedFile + 1);
    if (file.size() > kLargestTypedFile) {
        throw Error("the dictionary {} is over 16 MiB.\nSplit it, and give -x for each part.",
                    shown(path));
    }
    ParsedDictionary dictionary;
    try {
        dictionary = parse_dictionary(file);
    } catch (const Error& problem) {
        throw Error("the dictionary {} {}.\nSave it as UTF-8, with \\xHH for other bytes.",
                    shown(path), problem.what());
    }
    for (const ParsedDictionary::Problem& problem : dictionary.problems) {
        warn(fmt::format("{}:{}: line skipped: {}", shown(path), problem.line, problem.what));
    }
    if (dictionary.tokens.empty()) warn(fmt::format("{} has no tokens", shown(path)));
    return std::move(dictionary.tokens);
}

}  // namespace branchfuzz
