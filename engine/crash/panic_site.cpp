#include "engine/crash/panic_site.h"

#include <algorithm>
#include <vector>

#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

/// The first `FILE:LINE` or `FILE:LINE:COLUMN` in `text` whose file ends in `extension`.
std::string_view first_source_place(std::string_view text, std::string_view extension) {
    const std::size_t at = text.find(extension);
    if (at == std::string_view::npos) return {};
    const std::size_t start = text.find_last_of(" \t\n", at) + 1;
    text = text.substr(start, text.find_first_not_of("0123456789:", at + extension.size()) - start);
    return text.substr(0, text.find_last_not_of(':') + 1);
}

std::string rust_site(std::string_view text) {
    constexpr std::string_view kWords = " panicked at ";
    std::vector<std::string_view> places;
    std::string site;
    for (std::size_t at = 0; (at = text.find(kWords, at)) != std::string_view::npos; ++at) {
        const std::string_view place = first_source_place(text.substr(at), ".rs:");
        if (place.empty() || std::ranges::count(places, place) != 0) continue;
        site.append(places.empty() ? "" : " and ").append(place);
        places.push_back(place);
    }
    return site;
}

/// A traceback has a line for each frame's place, the innermost first.
std::string go_site(std::string_view text) {
    while (!text.empty()) {
        const std::string_view line = take_line(text);
        const bool is_runtime =
            line.starts_with("\truntime/") || line.find("/src/runtime/") != std::string_view::npos;
        const std::string_view place = first_source_place(line, ".go:");
        if (line.starts_with('\t') && !is_runtime && !place.empty()) return std::string(place);
    }
    return {};
}

}  // namespace

std::string panic_site(std::string_view standard_error) {
    std::string site = rust_site(standard_error);
    return site.empty() ? go_site(standard_error) : site;
}

}  // namespace branchfuzz
