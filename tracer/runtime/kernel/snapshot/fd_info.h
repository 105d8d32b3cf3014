/// Reading /proc/self/fdinfo, whose lines are words with blanks between them.
#pragma once

#include <charconv>

#include "tracer/serve/memory_map.h"

namespace branchfuzz::runtime {

class InfoLine {
public:
    explicit InfoLine(std::string_view text) : rest_(text) {}

    /// The next word; empty at the end.
    std::string_view word() {
        constexpr std::string_view kBlanks = " \t";
        rest_.remove_prefix(std::min(rest_.find_first_not_of(kBlanks), rest_.size()));
        const std::string_view word = rest_.substr(0, rest_.find_first_of(kBlanks));
        rest_.remove_prefix(word.size());
        return word;
    }
    /// The word after the next `skipped`, as a number; 0 if it is none.
    std::uint64_t number(int skipped, int base = 10) {
        for (; skipped != 0; --skipped) word();
        const std::string_view digits = word();
        std::uint64_t value = 0;
        std::from_chars(digits.begin(), digits.end(), value, base);
        return value;
    }

private:
    std::string_view rest_;
};

/// Calls `visit(line)` with the rest of each line about `fd` whose first word is `key`.
template <typename Visit>
void for_each_info(int fd, std::string_view key, Visit visit) {
    abi::Text<32> name;
    name.assign("fdinfo/");
    name.append(serve::Digits(fd).view());
    const serve::File file = serve::open_proc(0, name.view());
    serve::LineReader lines(file.fd());
    while (const auto text = lines.next()) {
        if (InfoLine line(*text); line.word() == key) visit(line);
    }
}

}  // namespace branchfuzz::runtime
