#include "tests/support/memcheck.h"

#include <regex>
#include <sstream>

namespace branchfuzz::testing {
namespace {

/// Of an error's first line, and the line that describes its address.
std::string title_of_report(const std::string& what, const std::string& where) {
    const auto has = [](const std::string& line, const char* part) {
        return line.find(part) != std::string::npos;
    };
    if (has(what, "Mismatched free")) return "mismatched free";
    if (has(what, "overlap")) return "overlapping copy";
    if (has(what, "fishy")) return "negative size";
    if (has(what, "uninitialised")) return "uninitialised memory";
    const bool is_in_freed = has(where, " inside a block") && has(where, "free'd");
    if (has(what, "Invalid free"))
        return is_in_freed && has(where, " 0 bytes") ? "double free" : "invalid free";
    if (is_in_freed) return "use after free";
    if (has(where, " before a")) return "heap underflow";
    return has(where, " after a") || has(where, " inside a") ? "heap overflow" : "wild access";
}

}  // namespace

Words under_memcheck(const Words& command) {
    Words words{"valgrind", "-q", "--trace-children=yes", "--vgdb=no", "--error-markers=begin,end"};
    words.insert(words.end(), command.begin(), command.end());
    return words;
}

std::set<std::string> memcheck_titles(const std::string& errors) {
    const std::regex own_line(R"(==\d+== (.*))");
    std::set<std::string> titles;
    std::string what;
    std::string where;
    std::istringstream lines(errors);
    std::smatch match;
    for (std::string line; std::getline(lines, line);) {
        if (line.size() > 1000 || !std::regex_search(line, match, own_line)) continue;
        const std::string text = match[1];
        if (text == "begin") {
            what = where = "";
        } else if (text == "end") {
            titles.insert(title_of_report(what, where));
        } else if (what.empty() && !text.starts_with("Thread ")) {
            what = text;
        } else if (text.starts_with(" Address ")) {
            where = text;
        }
    }
    return titles;
}

}  // namespace branchfuzz::testing
