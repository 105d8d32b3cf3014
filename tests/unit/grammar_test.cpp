#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "engine/mutate/grammar/grammar_file.h"
#include "engine/mutate/grammar/grammar_mutator.h"
#include "tests/support/paths.h"
#include "tests/support/property.h"
#include "tracer/base/error.h"

namespace branchfuzz::testing {
namespace {

Grammar grammar_of(std::string_view text) {
    return parse_grammar(as_bytes(text)).grammar;
}

std::string shipped_grammar(const std::string& name) {
    return read_text(source_path("corpus/grammars/" + name + ".json"));
}

bool fits_whole(const Grammar& grammar, ByteView text) {
    const TreeNode root{grammar.start(), 0, static_cast<std::uint32_t>(text.size())};
    return text.empty() || std::ranges::count(TreeParser(grammar).parse(text), root) == 1;
}

std::string least_text(std::string_view file) {
    const Grammar grammar = grammar_of(file);
    Random random(1);
    return std::string(as_text(grammar.generate(grammar.start(), 0, random)));
}

TEST(Grammar, StartsAtItsStartRuleOrElseItsFirst) {
    EXPECT_EQ(least_text(R"({"z": [["1"]], "<START>": [["2"]], "<start>": [["3"]]})"), "3");
    EXPECT_EQ(least_text(R"({"z": [["1"]], "<START>": [["2"]]})"), "2");
    EXPECT_EQ(least_text(R"({"z": [["1", "a"]], "a": [["\u00ff\u0000\u20ac"]]})"),
              std::string("1\xff\0\xe2\x82\xac", 6));
}

TEST(Grammar, ReadsWhatEditorsSave) {
    EXPECT_EQ(least_text("\xef\xbb\xbf// note\r\n{\"a\":\r\n[[\"x\"]]}\r\n"), "x");
    std::string wide = "\xff\xfe";
    for (const char letter : std::string_view(R"({"a": [["x"]]})")) wide += {letter, '\0'};
    EXPECT_EQ(least_text(wide), "x");
}

TEST(Grammar, NamesTheRuleAndTheCause) {
    std::string doubling = R"({"r0": [["x"]])";
    for (int i = 1; i < 30; ++i)
        doubling += fmt::format(R"(, "r{0}": [["r{1}", "r{1}"]])", i, i - 1);
    for (const auto& [text, cause] : std::initializer_list<std::pair<std::string, const char*>>{
             {R"({"a": [["b"]], "b": [["c"]], "c": [["x", "c"]]})", "rule c, which never ends"},
             {R"({"a": [["x"]], "b": ["x"]})",
              "rule b, which has no list of strings as alternative 1"},
             {R"({"a": []})", "rule a, which is no list"},
             {R"({"a": [["x"]], "a": [["y"]]})", "rule a twice"},
             {R"({"a": [["x"]], "b": [["x"],]})", "after the rule b: parse error at line 1"},
             {R"([["a", "x"]])", "has no rules"},
             {doubling + '}', "takes a million steps"}}) {
        EXPECT_THAT([file = text] { grammar_of(file); },
                    ::testing::ThrowsMessage<Error>(::testing::HasSubstr(cause)));
    }
    EXPECT_THAT(parse_grammar(as_bytes(R"({"<a>": [["<typo>"]]})")).doubts,
                ::testing::ElementsAre(::testing::HasSubstr("<typo> in the rule <a>")));
}

RC_GTEST_PROP(Grammar, ADamagedFileIsAnErrorOrParsesItsOwnTexts, (std::uint64_t seed)) {
    const ByteView file = as_bytes(
        R"x({"s": [["s", "+", "t"], ["t"], []], "t": [["(", "s", ")"], ["1", "2"], ["s"]]})x");
    try {
        const Grammar grammar = parse_grammar(damaged({file.begin(), file.end()})).grammar;
        Random random(seed);
        RC_ASSERT(fits_whole(grammar, grammar.generate(grammar.start(), 8, random)));
    } catch (const Error& error) {
        RC_ASSERT(!std::string_view(error.what()).empty());
    }
}

RC_GTEST_PROP(Grammar, AnyOneParsesItsOwnTexts, (std::uint64_t seed)) {
    Random random(seed);
    const std::array<std::string, 6> symbols{"p", "q", "r", "a", "b", "ab"};
    nlohmann::json rules;
    for (const std::string& name : std::span(symbols).first(3)) {
        rules[name].push_back(std::vector<std::string>(random.below(2), "a"));
        for (std::size_t left = random.below(4); left > 0; --left) {
            std::vector<std::string> alternative(random.below(4));
            for (std::string& symbol : alternative) symbol = random.pick(symbols);
            rules[name].push_back(alternative);
        }
    }
    const Grammar grammar = grammar_of(rules.dump());
    RC_ASSERT(fits_whole(grammar, grammar.generate(0, 6, random)));
}

TEST(TreeParser, EndsOnAnyAmbiguityAndDepthWithWhatFits) {
    const Grammar ambiguous = grammar_of(R"({"s": [["s", "s"], ["s"], ["a"], []]})");
    EXPECT_FALSE(TreeParser(ambiguous).parse(Bytes(60'000, 'a')).empty());
    const Grammar nested = grammar_of(R"x({"s": [["(", "s", ")"], ["a"]]})x");
    EXPECT_TRUE(
        fits_whole(nested, as_bytes(std::string(30'000, '(') + 'a' + std::string(30'000, ')'))));
    EXPECT_THAT(TreeParser(nested).parse(as_bytes("?(a)?a")),
                ::testing::ElementsAre(TreeNode{0, 1, 4}, TreeNode{0, 2, 3}, TreeNode{0, 5, 6}));
}

TEST(GrammarMutator, KeepsJsonValidAndTrimsByTheTree) {
    const Grammar grammar = grammar_of(shipped_grammar("json"));
    GrammarMutator mutator(grammar, 1 << 20, 1);
    const std::string_view seed =
        R"({"one": [1, 2.5e3, {"two": null}], "three": [[true, "needle"], "four"]})";
    const Layout layout;
    std::vector<Mutant> mutants(500);
    mutator.mutate({as_bytes(seed), layout}, {}, mutants);
    // Some have numbers that are too large for this reader, or halves of surrogate pairs.
    EXPECT_GT(std::ranges::count_if(
                  mutants, [](const Mutant& each) { return nlohmann::json::accept(each.data); }),
              450);

    Mutant input{{seed.begin(), seed.end()}};
    Reducer reducer(input, Reducer::one_by_one([](ByteView shorter) {
                        EXPECT_TRUE(nlohmann::json::accept(shorter)) << as_text(shorter);
                        return as_text(shorter).find("needle") != std::string_view::npos;
                    }));
    for (int round = 0; round < 4; ++round) EXPECT_TRUE(mutator.trim(reducer));
    EXPECT_LT(input.data.size(), seed.size() * 2 / 3);
}

TEST(Grammar, TheShippedOnesHaveNoSlipAndParseTheirOwnTexts) {
    for (const char* name : {"json", "sql", "javascript"}) {
        const ParsedGrammar parsed = parse_grammar(as_bytes(shipped_grammar(name)));
        EXPECT_THAT(parsed.doubts, ::testing::IsEmpty());
        Random random(1);
        for (int i = 0; i < 30; ++i) {
            const Bytes text = parsed.grammar.generate(parsed.grammar.start(), 100, random);
            EXPECT_TRUE(fits_whole(parsed.grammar, text)) << as_text(text);
        }
    }
}

}  // namespace
}  // namespace branchfuzz::testing
