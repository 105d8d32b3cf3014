#include "engine/crash/failure_words.h"

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

/// The first `FILE:LINE` or `FILE:LINE:COLUMN` in `text` whose file ends in `extension`.
std::string_view first_source_place(std::string_view text, std::string_view extension) {
    const std::size_t at = text.find(extension);
    if (at == kNowhere) return {};
    const std::size_t start = text.find_last_of(" \t\n", at) + 1;
    text = text.substr(start, text.find_first_not_of("0123456789:", at + extension.size()) - start);
    return text.substr(0, text.find_last_not_of(':') + 1);
}

/// Such as `ok`, `!failed` or `0 && "text"`.
bool tests_only_a_name(std::string_view expression) {
    expression = expression.substr(0, expression.find(" && \""));
    return std::ranges::all_of(expression, [](unsigned char letter) {
        return std::isalnum(letter) != 0 || letter == '_' || letter == '!';
    });
}

/// As glibc words it: "program: file.c:12: function: Assertion `expression' failed."
FailureWords assertion_in(std::string_view text) {
    constexpr std::string_view kStart = ": Assertion `";
    constexpr std::string_view kEnd = "' failed.\n";
    const std::size_t at = text.rfind(kStart);
    if (at == kNowhere || !text.ends_with(kEnd) || at + kStart.size() > text.size() - kEnd.size())
        return {};
    const std::string_view expression =
        text.substr(at + kStart.size(), text.size() - kEnd.size() - at - kStart.size());
    std::string_view place = text.substr(0, at);
    const std::string_view function = place.substr(std::min(place.rfind(": "), place.size()));
    place = place.substr(0, place.rfind(": "));
    place = place.substr(place.find_last_of(" \n") + 1);
    return {FailureWords::Kind::assertion, std::string(place), tests_only_a_name(expression),
            std::string(expression).append(function)};
}

FailureWords rust_panic_in(std::string_view text) {
    constexpr std::string_view kWords = " panicked at ";
    constexpr std::string_view kAssertion = "assertion failed: ";
    FailureWords words;
    std::vector<std::string_view> places;
    for (std::size_t at = 0; (at = text.find(kWords, at)) != kNowhere; ++at) {
        std::string_view rest = text.substr(at + kWords.size());
        const std::string_view place = first_source_place(rest, ".rs:");
        // A panic that may not unwind is followed by one of the library's, which says so.
        const bool is_library = place.starts_with("/rustc/") || place.starts_with("library/") ||
                                place.starts_with("/usr/src/rustc");
        if (place.empty() || std::ranges::count(places, place) != 0 ||
            (is_library && !places.empty()))
            continue;
        words.site.append(places.empty() ? "" : " and ").append(place);
        places.push_back(place);
        // Before Rust 1.73, the message came first, in quotes.
        const std::string_view line = take_line(rest);
        words.kind = FailureWords::Kind::rust_panic;
        words.message =
            line.starts_with('\'') ? line.substr(1, line.rfind("', ") - 1) : take_line(rest);
        words.is_site_shared =
            is_library || (words.message.starts_with(kAssertion) &&
                           tests_only_a_name(words.message.substr(kAssertion.size())));
    }
    return words;
}

struct GoFrame {
    /// Such as `main.(*Reader).check`.
    std::string_view function;
    std::string_view place;
};

/// Those of the goroutine that has panicked, from its first panic, the innermost first.
std::vector<GoFrame> go_frames_in(std::string_view text) {
    std::vector<GoFrame> frames;
    text.remove_prefix(std::min(text.find("goroutine "), text.size()));
    for (std::string_view function; !text.empty();) {
        const std::string_view line = take_line(text);
        if (line.starts_with("goroutine ") && !frames.empty() && line.find("[running") == kNowhere)
            break;
        if (function == "panic" || function == "runtime.gopanic") frames.clear();
        const std::string_view place = first_source_place(line, ".go:");
        if (line.starts_with('\t') && !place.empty()) frames.push_back({function, place});
        function = line.substr(0, line.rfind('('));
    }
    return frames;
}

bool is_go_library(const GoFrame& frame) {
    constexpr std::string_view kPackages =
        " archive bufio bytes compress container context crypto encoding errors flag fmt hash html "
        "image internal io log maps math mime net os panic path reflect regexp runtime slices sort "
        "strconv strings sync syscall text time unicode ";
    const std::string package(frame.function.substr(0, frame.function.find_first_of("./")));
    // A module of the program may have such a name too, and is not built from below `src`.
    return kPackages.find(" " + package + " ") != kNowhere &&
           (!frame.place.starts_with('/') || frame.place.find("/src/") != kNowhere);
}

/// Go has a name for every function, even one that is inlined and so has no code of its own.
bool is_go_helper(const GoFrame& frame) {
    std::string name(frame.function.substr(0, frame.function.find('[')));
    name.erase(0, name.rfind('.') + 1);
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    constexpr std::array<std::string_view, 17> kVerbs{
        "abort",  "assert", "bail",  "bug",  "check", "crash",   "die",   "ensure",     "error",
        "expect", "fail",   "fatal", "must", "panic", "require", "throw", "unreachable"};
    constexpr std::array<std::string_view, 14> kEndings{
        "",        "f",     "ln",   "if",   "err", "error", "onerr",
        "onerror", "iferr", "true", "that", "ok",  "with",  "ure"};
    return std::ranges::any_of(kVerbs, [&](std::string_view verb) {
        return name.starts_with(verb) &&
               std::ranges::count(kEndings, name.substr(verb.size())) != 0;
    });
}

FailureWords go_panic_in(std::string_view text) {
    std::vector<GoFrame> frames = go_frames_in(text);
    std::erase_if(frames, is_go_library);
    if (frames.empty()) return {};
    std::string_view message = text.substr(std::min(text.find("panic: "), text.size()));
    FailureWords words{FailureWords::Kind::go_panic, {}, false, std::string(take_line(message))};
    if (text.find("fatal error: stack overflow") != kNowhere) {
        // Where in a recursion the stack ends is chance.
        std::map<std::string_view, std::size_t> repeats;
        for (const GoFrame& frame : frames) ++repeats[frame.function];
        words.site = std::ranges::max_element(repeats, {}, [](const auto& each) {
                         return (each.second + 2) / 4;
                     })->first;
        return words;
    }
    // The run-time's own errors are no report of a failure.
    const bool is_reported = words.message.find("runtime error: ") == kNowhere;
    words.site = (is_reported ? std::find_if_not(frames.begin(), frames.end() - 1, is_go_helper)
                              : frames.begin())
                     ->place;
    return words;
}

}  // namespace

FailureWords read_failure_words(std::string_view standard_error) {
    for (const auto read : {assertion_in, rust_panic_in, go_panic_in}) {
        if (FailureWords words = read(standard_error); words.kind != FailureWords::Kind::none)
            return words;
    }
    const bool is_librarys = standard_error.find("an instance of 'std::") != kNowhere;
    return {is_librarys ? FailureWords::Kind::library_exception : FailureWords::Kind::none};
}

}  // namespace branchfuzz
