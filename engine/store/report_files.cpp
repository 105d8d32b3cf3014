#include "engine/store/report_files.h"

#include <fnmatch.h>

#include <nlohmann/json.hpp>

#include "tracer/base/numbers.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kLargestReport = 256 << 20;
constexpr std::size_t kReportHeadSize = 512;

std::string report_text_of(ByteView bytes) {
    constexpr std::string_view kMark = "\xef\xbb\xbf";
    const std::string_view text = as_text(bytes);
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
        return from_utf16(text).value_or("");
    return std::string(text.substr(text.starts_with(kMark) ? kMark.size() : 0));
}

std::optional<std::string> describe_json_report(std::string_view text) {
    // The command, and two keys that its report has beside `format`.
    constexpr std::array<std::array<const char*, 3>, 8> kKinds{{
        {"cov", "functions", "never_reached"},
        {"cov --against", "only_in_inputs", "only_in_against"},
        {"cov --baseline", "lost", "gained"},
        {"cov --reaches", "place", "inputs"},
        {"cmin", "kept", "hangs"},
        {"replay", "crashed", "conditions"},
        {"status", "instances", "crash_groups"},
        {"triage", "groups", "not_crashing"},
    }};
    const nlohmann::json json = nlohmann::json::parse(text, nullptr, false);
    for (const auto& [command, one, other] : kKinds) {
        if (json.contains("format") && json.contains(one) && json.contains(other))
            return fmt::format("a JSON report of `{}`", command);
    }
    return std::nullopt;
}

bool starts_as_object(std::string_view text) {
    return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size())).starts_with('{');
}

}  // namespace

std::string read_report(const fs::path& path) {
    const Bytes bytes = read_file(path, kLargestReport + 1);
    if (bytes.size() > kLargestReport)
        throw Error("{} is over the limit of 256 MiB for a report.\nGive a smaller one.",
                    shown(path));
    return report_text_of(bytes);
}

std::optional<std::string> describe_report(std::string_view text) {
    if (starts_as_object(text)) return describe_json_report(text);
    constexpr std::array<std::pair<const char*, const char*>, 4> kStarts{{
        {"Coverage of [0-9]* input*. Totals are an estimate*", "a text report of `cov`"},
        {"<!DOCTYPE html>*default-src 'none'; style-src 'unsafe-inline'*", "an HTML report"},
        {"DRCOV VERSION: 2*DRCOV FLAVOR: branchfuzz*", "a drcov report of `cov`"},
        {"TN:\nSF:*\n[A-Z]*:[0-9]*", "an lcov report"},
    }};
    const std::string head(text.substr(0, kReportHeadSize));
    for (const auto& [pattern, kind] : kStarts) {
        if (fnmatch(pattern, head.c_str(), 0) == 0) return kind;
    }
    // The formats `edges` and `modoff` start with a location.
    const std::string word = head.substr(0, head.find_first_of(" \r\n"));
    const std::size_t plus = word.rfind("+0x");
    if (plus != std::string::npos && plus != 0 && word != head &&
        number_in<std::uint32_t>(word.substr(plus + 1), 16))
        return "a list of locations from `cov`";
    return std::nullopt;
}

std::optional<std::string> describe_report_at(const fs::path& path) try {
    if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return std::nullopt;
    const std::string head = report_text_of(read_file(path, 2 * kReportHeadSize));
    return describe_report(starts_as_object(head) ? read_report(path) : head);
} catch (const Error&) {
    return std::nullopt;
}

}  // namespace branchfuzz
