#include "engine/mutate/grammar/grammar_file.h"

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "engine/mutate/typed_file.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

constexpr std::string_view kGrammarExample =
    R"(Write it like {"<start>": [["a", "<start>"], ["b"]]})";

/// A character up to U+00FF is one byte, so that any byte can be written.
void add_literal(ByteView utf8, std::vector<Grammar::Symbol>& symbols) {
    for (std::size_t i = 0; i < utf8.size(); ++i) {
        const std::uint8_t lead = utf8[i];
        symbols.push_back(lead == 0xc2 || lead == 0xc3 ? (lead & 3) << 6 | (utf8[++i] & 0x3f)
                                                       : lead);
    }
}

class GrammarReader {
public:
    explicit GrammarReader(const std::string& text) {
        using Event = nlohmann::json::parse_event_t;
        const auto note_rule = [&](int depth, Event event, const nlohmann::json& parsed) {
            if (depth == 1 && event == Event::key) add_rule(parsed.get<std::string>());
            return true;
        };
        try {
            json_ = nlohmann::json::parse(text, note_rule, true, true);
        } catch (const nlohmann::json::exception& error) {
            const std::string_view cause = error.what();
            throw Error(
                "is no JSON{}: {}.\n{}",
                rules_.empty() ? "" : " in or after the rule " + printable(rules_.back().name),
                printable(cause.substr(cause.find(' ') + 1, 200)), kGrammarExample);
        }
        if (rules_.empty()) throw Error("has no rules.\n{}", kGrammarExample);
    }

    ParsedGrammar read() && {
        for (Grammar::Rule& rule : rules_) {
            const nlohmann::json& alternatives = json_.at(rule.name);
            if (!alternatives.is_array() || alternatives.empty())
                fail(rule, "is no list of alternatives, or an empty one");
            for (const nlohmann::json& each : alternatives)
                rule.alternatives.push_back({symbols_of(rule, each)});
        }
        std::uint32_t start = 0;
        for (const char* name : {"<START>", "<start>"}) {
            if (indices_.contains(name)) start = indices_.at(name);
        }
        return {{std::move(rules_), start}, std::move(doubts_)};
    }

private:
    [[noreturn]] static void fail(const Grammar::Rule& rule, std::string_view cause) {
        throw Error("has the rule {}, which {}.\n{}", printable(rule.name), cause, kGrammarExample);
    }

    void add_rule(const std::string& name) {
        if (!indices_.emplace(name, rules_.size()).second)
            throw Error("has the rule {} twice.\nJoin their alternatives in one list",
                        printable(name));
        rules_.push_back({name});
    }

    std::vector<Grammar::Symbol> symbols_of(const Grammar::Rule& rule,
                                            const nlohmann::json& alternative) {
        if (!alternative.is_array() ||
            !std::ranges::all_of(alternative, &nlohmann::json::is_string))
            fail(rule, fmt::format("has no list of strings as alternative {}",
                                   rule.alternatives.size() + 1));
        std::vector<Grammar::Symbol> symbols;
        for (const nlohmann::json& each : alternative) {
            const auto& text = each.get_ref<const std::string&>();
            if (const auto used = indices_.find(text); used != indices_.end()) {
                symbols.push_back(Grammar::kFirstRule + used->second);
                continue;
            }
            if (text.size() > 2 && text.starts_with('<') && text.ends_with('>') && text[1] != '/' &&
                doubted_.insert(text).second) {
                doubts_.push_back(fmt::format(
                    "uses {} in the rule {}; no rule has that name, so it is literal text",
                    printable(text), printable(rule.name)));
            }
            add_literal(as_bytes(text), symbols);
        }
        return symbols;
    }

    nlohmann::json json_;
    std::vector<Grammar::Rule> rules_;
    std::map<std::string, std::uint32_t> indices_;
    std::set<std::string> doubted_;
    std::vector<std::string> doubts_;
};

}  // namespace

ParsedGrammar parse_grammar(ByteView file) {
    return GrammarReader(text_of_typed_file(as_text(file))).read();
}

Grammar load_grammar(const fs::path& path) {
    constexpr std::size_t kMostDoubts = 8;
    const Bytes file = read_file(path, kLargestTypedFile + 1);
    try {
        if (file.size() > kLargestTypedFile) throw Error("is over 16 MiB.\nGive a smaller one");
        ParsedGrammar parsed = parse_grammar(file);
        for (std::size_t i = 0; i < std::min(parsed.doubts.size(), kMostDoubts); ++i)
            warn(fmt::format("the grammar {} {}", shown(path), parsed.doubts[i]));
        return std::move(parsed.grammar);
    } catch (const Error& error) {
        throw Error("the grammar {} {}.", shown(path), error.what());
    }
}

}  // namespace branchfuzz
