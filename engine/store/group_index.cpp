#include "engine/store/group_index.h"

#include <nlohmann/json.hpp>

#include "engine/store/shelf.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

/// In the order of their enumeration.
constexpr std::array<std::string_view, 3> kFindingStates{"open", "fixed", "changed"};

}  // namespace

std::string_view name_of(IndexedFinding::State state) {
    return kFindingStates[static_cast<std::size_t>(state)];
}

std::string index_name_of(const fs::path& finding) {
    const fs::path shelf = fs::absolute(finding).lexically_normal().parent_path();
    return fmt::format("{}-{}", shelf.filename().native(),
                       note_in_name(finding.filename().native(), "id").value_or(""));
}

std::string format_group_index(const GroupIndex& index) {
    nlohmann::ordered_json json{{"format", kGroupIndexFormat},
                                {"findings", nlohmann::ordered_json::object()}};
    for (const auto& [name, finding] : index)
        json["findings"][name] = {
            {"keys", finding.keys}, {"stack", finding.stack}, {"state", name_of(finding.state)}};
    return json.dump(2, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
}

GroupIndex parse_group_index(std::string_view text) try {
    const nlohmann::json json = nlohmann::json::parse(text);
    if (const int format = json.at("format"); format > kGroupIndexFormat) {
        throw Error(
            "the campaign's {} is in format {}, and this branchfuzz reads up to {}.\nUse a later "
            "branchfuzz.",
            kGroupIndexName, format, kGroupIndexFormat);
    }
    GroupIndex index;
    for (const auto& [name, each] : json.at("findings").items()) {
        const auto* const state =
            std::ranges::find(kFindingStates, each.at("state").get<std::string>());
        if (state == kFindingStates.end() || each.at("keys").empty()) continue;
        index[name] = {each.at("keys"), each.at("stack"),
                       static_cast<IndexedFinding::State>(state - kFindingStates.begin())};
    }
    return index;
} catch (const nlohmann::json::exception&) {
    return {};
}

GroupIndex read_group_index(const fs::path& instance) {
    constexpr std::size_t kLargest = 64 << 20;
    const fs::path path = instance / kGroupIndexName;
    std::error_code ignored;
    return fs::is_regular_file(path, ignored)
               ? parse_group_index(as_text(read_file(path, kLargest)))
               : GroupIndex{};
}

}  // namespace branchfuzz
