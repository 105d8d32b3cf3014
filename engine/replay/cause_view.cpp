#include "engine/replay/cause_view.h"

#include <fmt/ranges.h>

#include <set>

#include "engine/replay/labels.h"
#include "engine/replay/record_json.h"

namespace branchfuzz {
namespace {

using Offsets = std::span<const std::uint32_t>;

// Each in the order of its enumeration.
constexpr std::array kSubjectNames{"address", "target", "divisor", "canary", "index", "check"};
constexpr std::array kControlNames{"divisor", "read-address", "written-value", "write-address",
                                   "next-instruction"};
constexpr std::array kControlWords{"the divisor", "a read's address", "a write's value",
                                   "a write's address", "the next instruction"};

/// Such as `bytes 3, 8-11`.
std::string offsets_text(Offsets offsets) {
    constexpr std::size_t kMostRanges = 8;
    std::vector<std::string> ranges;
    for (std::size_t first = 0, last = 0; first < offsets.size(); first = ++last) {
        if (ranges.size() == kMostRanges) {
            ranges.push_back(fmt::format("and {} more", with_commas(offsets.size() - first)));
            break;
        }
        while (last + 1 < offsets.size() && offsets[last + 1] == offsets[last] + 1) ++last;
        ranges.push_back(first == last ? std::to_string(offsets[first])
                                       : fmt::format("{}-{}", offsets[first], offsets[last]));
    }
    return fmt::format("byte{} {}", offsets.size() == 1 ? "" : "s", fmt::join(ranges, ", "));
}

/// The lines that hold the cause's bytes, each with marks below it.
void add_hex_view(const Cause& cause, ByteView input, std::vector<Row>& rows) {
    constexpr std::uint32_t kInLine = 16;
    constexpr std::size_t kMostLines = 8;
    std::set<std::uint32_t> starts;
    for (const Offsets offsets : {Offsets(cause.input_bytes), Offsets(cause.written_bytes)}) {
        for (const std::uint32_t offset : offsets) {
            if (offset < input.size() && starts.size() < kMostLines)
                starts.insert(offset - (offset % kInLine));
        }
    }
    for (const std::uint32_t start : starts) {
        const ByteView line =
            input.subspan(start, std::min<std::size_t>(kInLine, input.size() - start));
        std::string letters;
        std::string marks;
        for (std::uint32_t i = 0; i < line.size(); ++i) {
            letters += std::isprint(line[i]) != 0 ? static_cast<char>(line[i]) : '.';
            const char* const other =
                std::ranges::binary_search(cause.written_bytes, start + i) ? " vv" : "   ";
            marks += std::ranges::binary_search(cause.input_bytes, start + i) ? " ^^" : other;
        }
        rows.push_back({start == *starts.begin() ? "input" : "",
                        fmt::format("{:08x}  {:<47}  {}", start,
                                    fmt::format("{:02x}", fmt::join(line, " ")), letters)});
        rows.push_back(
            {"", std::string(9, ' ') + marks.substr(0, marks.find_last_not_of(' ') + 1)});
    }
}

std::string cause_step_text(CodeGuide& guide, const Cause::Step& step) {
    return fmt::format("{:<36} at {}", step.instruction,
                       step.place.is_outside() ? fmt::format("{:#x}", step.address)
                                               : place_text(guide, step.place));
}

void add_store(CodeGuide& guide, const Cause::Store& store, std::vector<Row>& rows) {
    constexpr std::size_t kMostCalls = 12;
    rows.push_back({"stored by", cause_step_text(guide, store.step)});
    rows.push_back(
        {"", fmt::format("{} at {:#x}, in thread {}", count_of(store.size, "byte", "bytes"),
                         store.address, store.thread)});
    for (std::size_t i = 0; i < std::min(store.calls.size(), kMostCalls); ++i)
        rows.push_back({"", fmt::format("#{} {}", i + 1, place_text(guide, store.calls[i]))});
    if (store.calls.size() > kMostCalls) rows.push_back({"", "..."});
}

nlohmann::ordered_json cause_step_json(CodeGuide& guide, const Cause::Step& step) {
    nlohmann::ordered_json json = place_json(guide, step.place);
    json.update({{"address", hex_json(step.address)}, {"instruction", step.instruction}});
    return json;
}

void add_details(CodeGuide& guide, const Cause& cause, nlohmann::ordered_json& json) {
    for (const Cause::Step& step : cause.steps)
        json["steps"].push_back(cause_step_json(guide, step));
    if (const std::optional<Cause::Store>& store = cause.store) {
        json["store"] = cause_step_json(guide, store->step);
        json["store"].update({{"to", hex_json(store->address)},
                              {"size", store->size},
                              {"thread", store->thread},
                              {"stack", places_json(guide, store->calls)}});
    }
    if (const std::optional<Cause::Compare>& compare = cause.compare) {
        json["compare"] = cause_step_json(guide, compare->step);
        json["compare"].update({{"operands", nlohmann::ordered_json::array()},
                                {"branch", cause_step_json(guide, compare->branch)},
                                {"taken", compare->is_taken}});
        for (const std::uint64_t value : compare->operands)
            json["compare"]["operands"].push_back(hex_json(value));
    }
}

}  // namespace

std::string cause_line(const CauseSearch& search) {
    if (!search.cause) return "not known: " + printable(search.obstacle);
    const Cause& cause = *search.cause;
    std::string subject = fmt::format("the {}", kSubjectNames[static_cast<int>(cause.subject)]);
    if (cause.subject == Cause::Subject::check) subject = "the value that has failed the test";
    if (cause.value) subject += fmt::format(" {:#x}", *cause.value);
    if (cause.input_bytes.empty()) {
        return subject + (cause.is_partial ? " depends on too much to be followed to the input"
                                           : " is not computed from the input");
    }
    return fmt::format("{} comes from {} of the input{}", subject, offsets_text(cause.input_bytes),
                       cause.is_partial ? ", and from more than can be followed" : "");
}

std::string controls_text(const CauseSearch& search) {
    if (!search.cause) return {};
    std::vector<std::string_view> words;
    for (const Cause::Control control : search.cause->controls)
        words.emplace_back(kControlWords[static_cast<int>(control)]);
    return fmt::format("{}", fmt::join(words, " and "));
}

std::vector<Row> cause_rows(const Replay& replay) {
    if (!replay.cause.cause) return {};
    const Cause& cause = *replay.cause.cause;
    std::vector<Row> rows{{"controls", controls_text(replay.cause)}};
    if (!cause.written_bytes.empty())
        rows.push_back(
            {"written", fmt::format("comes from {} (vv)", offsets_text(cause.written_bytes))});
    add_hex_view(cause, replay.record.input, rows);
    for (const Cause::Step& step : cause.steps)
        rows.push_back(
            {&step == cause.steps.data() ? "made by" : "", cause_step_text(replay.guide, step)});
    if (cause.store) add_store(replay.guide, *cause.store, rows);
    if (const std::optional<Cause::Compare>& compare = cause.compare) {
        rows.push_back({"compared by", cause_step_text(replay.guide, compare->step)});
        rows.push_back(
            {"", fmt::format("{:#x}{}{} was {}taken", fmt::join(compare->operands, " and "),
                             compare->operands.empty() ? "" : "; ", compare->branch.instruction,
                             compare->is_taken ? "" : "not ")});
    }
    return rows;
}

nlohmann::ordered_json cause_json(const CauseSearch& search, CodeGuide& guide) {
    using Json = nlohmann::ordered_json;
    Json json{{"known", search.cause.has_value()},
              {"text", cause_line(search)},
              {"input_bytes", Json::array()},
              {"controls", Json::array()}};
    if (!search.cause) return json;
    const Cause& cause = *search.cause;
    json["subject"] = kSubjectNames[static_cast<int>(cause.subject)];
    if (cause.value) json["value"] = hex_json(*cause.value);
    json[cause.subject == Cause::Subject::check ? "checked_bytes" : "input_bytes"] =
        cause.input_bytes;
    json["written_bytes"] = cause.written_bytes;
    for (const Cause::Control control : cause.controls)
        json["controls"].push_back(kControlNames[static_cast<int>(control)]);
    json["partial"] = cause.is_partial;
    add_details(guide, cause, json);
    return json;
}

}  // namespace branchfuzz
