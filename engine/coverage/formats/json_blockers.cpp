#include "engine/coverage/formats/json_blockers.h"

#include "engine/coverage/listing.h"
#include "engine/edit/token_line.h"
#include "engine/store/json_text.h"

namespace branchfuzz {
namespace {

using Json = nlohmann::ordered_json;

Json compare_json(const ProgramCode& code, const Explanation& explanation,
                  const Decision& decision) {
    const std::optional<std::size_t> step = explanation.compare_in(decision);
    if (!step) return {};
    Json sides = Json::array();
    for (const Explanation::Side& side : explanation.sides)
        sides.push_back(
            {{"operand", side.operand}, {"values", side.values}, {"has_more", side.has_more}});
    return {{"location", code.describe(decision.at(*step))},
            {"text", text_json(list_step(code, decision, *step).with_note())},
            {"sides", std::move(sides)}};
}

}  // namespace

Json explanation_json(const ProgramCoverage& coverage, const Blocker& blocker,
                      const Decision& decision) {
    constexpr std::array kDependences{"input", "unknown", "setting"};
    const ProgramCode& code = coverage.code;
    const Explanation& explanation = blocker.explanation;
    Json json{{"depends_on", kDependences.at(static_cast<std::size_t>(explanation.dependence))},
              {"compare", compare_json(code, explanation, decision)},
              {"input_bytes", nullptr},
              {"missing_cases", Json::array()},
              {"wanted", Json::array()},
              {"focus", blocker.focus.is_outside() ? Json() : Json(code.describe(blocker.focus))}};
    if (explanation.input != kNone) {
        json["input_bytes"] = {
            {"input", text_json(coverage.corpus.inputs[explanation.input].file.path.native())},
            {"first", explanation.first_byte},
            {"last", explanation.last_byte}};
    }
    for (const MissingCase& missing : find_missing_cases(decision, blocker.ways)) {
        Json values = Json::array();
        for (const std::uint64_t value : missing.values) values.push_back(value_text(value));
        json["missing_cases"].push_back(
            {{"to", code.describe(missing.to)}, {"values", std::move(values)}});
    }
    for (const Bytes& value : explanation.wanted) json["wanted"].push_back(token_line(value));
    return json;
}

}  // namespace branchfuzz
