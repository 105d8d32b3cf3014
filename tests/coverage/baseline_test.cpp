/// What CI uses: `cov --baseline`, `--fail-under` and `cmin --format json`.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "engine/coverage/baseline/coverage_change.h"
#include "engine/coverage/threshold.h"
#include "tests/coverage/fixture.h"
#include "tests/support/property.h"

namespace branchfuzz::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

Words column_of(const nlohmann::json& rows, const char* key) {
    Words values;
    for (const nlohmann::json& row : rows)
        values.push_back(row.at(key).is_null() ? "" : row.at(key));
    return values;
}

class CoverageBaseline : public Coverage {
protected:
    /// The baseline has sorted letters, and today's corpus catches an exception.
    CoverageBaseline() {
        seeds({"a", "c"});
        baseline_ = nlohmann::json::parse(report({"--format", "json"}));
        fs::remove(folder_ / "in/c");
        seeds({"d"});
    }

    nlohmann::json change(const std::string& program = test_program("sample")) {
        folder_.write("base.json", baseline_.dump());
        return nlohmann::json::parse(
            report({"--baseline", "base.json", "--format", "json"}, program));
    }

    void expect_error(const Words& options, const std::string& words) {
        const Finished finished = cov(options, {sample_});
        EXPECT_EQ(finished.status, 2);
        EXPECT_THAT(finished.err, HasSubstr(words));
    }

    /// The sample has no list that is empty here.
    static void expect_keys_of_sample(const nlohmann::json& report, const std::string& name) {
        const nlohmann::json sample =
            nlohmann::json::parse(read_text(source_path("tests/formats/" + name)));
        EXPECT_EQ(report["format"], sample["format"]);
        const nlohmann::json flat = sample.flatten();
        for (const auto& each : flat.items()) {
            const bool is_of_later_row = each.key().find_first_of("123456789") != std::string::npos;
            EXPECT_TRUE(is_of_later_row ||
                        report.contains(nlohmann::json::json_pointer(each.key())))
                << each.key();
        }
    }

    nlohmann::json baseline_;
};

TEST_F(CoverageBaseline, OfTheSameBuildGivesTheBlocksThatAgainstCounts) {
    const nlohmann::json json = change();
    EXPECT_THAT(column_of(json["modules"], "comparison"), ElementsAre("blocks"));
    EXPECT_THAT(column_of(json["lost"]["functions"], "name"), Contains("sample::sort_letters()"));
    EXPECT_THAT(column_of(json["gained"]["functions"], "name"), Contains("sample::catch_total()"));
    EXPECT_THAT(column_of(json["lost"]["blocks"], "function"), Contains("sample::obey(char)"));
    expect_keys_of_sample(json, "coverage-change-1.json");

    folder_.write("old/a", "a");
    folder_.write("old/c", "c");
    const auto against = nlohmann::json::parse(report({"--against", "old", "--format", "json"}));
    EXPECT_EQ(json["lost"]["blocks"].size(), against["only_in_against"]["blocks"]);
    EXPECT_EQ(json["gained"]["blocks"].size(), against["only_in_inputs"]["blocks"]);
    EXPECT_THAT(branchfuzz({"cov", "-i", "old", "--baseline", "base.json"}).out,
                HasSubstr("lost 0 functions and 0 blocks; gained 0 functions and 0 blocks."));
}

TEST_F(CoverageBaseline, WithoutBlocksGivesFunctionsAndSaysSo) {
    const nlohmann::json whole = change();
    baseline_.erase("covered_blocks");
    const nlohmann::json json = change();
    EXPECT_EQ(json["lost"]["functions"], whole["lost"]["functions"]);
    EXPECT_THAT(json["gained"]["blocks"], IsEmpty());
    EXPECT_THAT(report({"--baseline", "base.json"}), HasSubstr("the baseline lists no blocks"));
    EXPECT_THAT(report({"--baseline", source_path("tests/formats/coverage-1.json")}),
                HasSubstr("for want of a name: 14 functions that the baseline reached"));
}

TEST_F(CoverageBaseline, OfAnotherBuildGoesByNamesAndNeverByOffsets) {
    const nlohmann::json json = change(test_program("sample_plain"));
    EXPECT_THAT(column_of(json["modules"], "comparison"), ElementsAre("names"));
    EXPECT_THAT(column_of(json["lost"]["functions"], "name"), Contains("sample::sort_letters()"));
    EXPECT_THAT(column_of(json["lost"]["functions"], "name"), Not(Contains("main")));
    EXPECT_THAT(column_of(json["gained"]["functions"], "name"), Contains("sample::catch_total()"));
    EXPECT_THAT(json["lost"]["blocks"], IsEmpty());
    EXPECT_THAT(json["gained"]["blocks"], IsEmpty());
}

TEST_F(CoverageBaseline, IsReadHoweverItWasSaved) {
    change();
    const std::string expected = report({"--baseline", "base.json"});
    EXPECT_THAT(expected, HasSubstr("Functions lost\n"));
    std::string lines;
    for (const std::string& line : lines_of(baseline_.dump(4))) lines += line + "\r\n";
    std::string wide = "\xff\xfe";
    for (const char letter : lines) wide += {letter, '\0'};
    for (const std::string& text : {lines, "\xef\xbb\xbf" + lines, wide}) {
        folder_.write("base.json", text);
        EXPECT_EQ(report({"--baseline", "base.json"}), expected);
        expect_error({"--against", "base.json"}, "give it to --baseline");
    }
}

TEST_F(CoverageBaseline, ThatIsNoneIsRefusedAndNeverOverwritten) {
    change();
    expect_error({"--baseline", "base.json", "-o", "./base.json"}, "which is the baseline");
    expect_error({"--baseline", "base.json", "--format", "lcov"}, "text or json");
    expect_error({"--baseline", "base.json", "--against", "in"}, "different questions");
    expect_error({"--baseline", "in"}, "--against");
    expect_error({"--baseline", "absent"}, "cannot read absent");
    expect_error({"--baseline", source_path("tests/formats/triage-1.json")}, "report of `triage`");
    folder_.write("cut.json", baseline_.dump().substr(0, 500));
    expect_error({"--baseline", "cut.json"}, "cut.json is no coverage report");
    folder_.write("later.json", R"({"format": 2})");
    expect_error({"--baseline", "later.json"}, "Use a later branchfuzz");
}

TEST_F(CoverageBaseline, AReportOfAnyFormatIsNotTakenForInputsInSilence) {
    for (const char* format : {"text", "json", "html", "edges", "drcov", "modoff", "lcov"}) {
        report({"--format", format, "-o", "report"});
        expect_error({"--against", "report"}, "give it to --baseline");
    }
    EXPECT_THAT(branchfuzz({"cmin", "-i", "report", "-o", "few", "-t", "100"}).err,
                HasSubstr("warning: report is an lcov report"));
    folder_.write("plain.json", R"({"format": 1, "functions": []})");
    EXPECT_THAT(cov({"--against", "plain.json"}, {"cat"}).err, Not(HasSubstr("report")));
}

TEST_F(CoverageBaseline, FailUnderSetsTheStatusAfterAnyReport) {
    const nlohmann::json blocks = change()["totals"]["blocks"];
    const std::uint64_t millionths =
        blocks["covered"].get<std::uint64_t>() * 100'000'000 / blocks["total"].get<std::uint64_t>();
    const auto percent = [](std::uint64_t value) {
        return fmt::format("{}.{:06}%", value / 1'000'000, value % 1'000'000);
    };
    for (const Words& question : std::vector<Words>{{"--format", "edges"},
                                                    {"--format", "lcov"},
                                                    {"--reaches", "main"},
                                                    {"--baseline", "base.json"}}) {
        Words options = question;
        options.insert(options.end(), {"--fail-under", percent(millionths)});
        EXPECT_EQ(cov(options, {sample_}).status, 0);
        options.back() = percent(millionths + 1);
        const Finished failed = cov(options, {sample_});
        EXPECT_EQ(failed.status, 1);
        EXPECT_EQ(failed.out, report(question));
        EXPECT_THAT(failed.err, HasSubstr("--fail-under asks for " + options.back()));
    }
    expect_error({"--fail-under", ""}, "a percentage from 0 to 100");
}

TEST_F(CoverageBaseline, CminTellsInJsonWhereEachInputWent) {
    seeds({"ad", "f", "h"});
    folder_.write("in/below/a", "b");
    const auto json = nlohmann::json::parse(
        branchfuzz({"cmin", "-i", "in", "-o", "few", "--format", "json"}).out);
    expect_keys_of_sample(json, "cmin-1.json");
    EXPECT_EQ(json["totals"]["inputs"], nlohmann::json({{"count", 6}, {"bytes", 7}}));
    EXPECT_EQ(json["kept"].size(), names_in("few").size());
    for (const nlohmann::json& row : json["kept"])
        EXPECT_EQ(read_text(folder_ / row["copy"].get<std::string>()),
                  read_text(folder_ / row["path"].get<std::string>()));
    EXPECT_THAT(column_of(json["crashes"], "copy"), ElementsAre("few.crashes/f"));
    EXPECT_THAT(column_of(json["hangs"], "copy"), ElementsAre("few.hangs/h"));
}

TEST(Threshold, IsExactAtTheBoundary) {
    const auto is_met = [](std::string_view text, const Share& share) {
        const std::optional<Threshold> threshold = Threshold::parse(text);
        EXPECT_TRUE(threshold) << text;
        return threshold && threshold->is_met_by(share);
    };
    EXPECT_TRUE(is_met("29", {29, 100}));
    EXPECT_TRUE(is_met("80.5%", {161, 200}));
    EXPECT_FALSE(is_met("66.666667", {2, 3}));
    EXPECT_FALSE(is_met("100", {3'999'999, 4'000'000}));
    EXPECT_FALSE(is_met(".1", {}));
    EXPECT_TRUE(is_met("0", {}));
    for (const char* text :
         {"", "%", ".", "-1", "100.1", "80,5", "1e1", "nan", "1.2.3", "0.1234567"})
        EXPECT_FALSE(Threshold::parse(text)) << text;
}

TEST(CoverageChange, BlocksThatAreCutOtherwiseAreNoChange) {
    const ReachedCode before{{{"p", "1", {}, {{{0, 20}, {30, 40}}}}}};
    const ReachedCode now{{{"p", "1", {}, {{{0, 10}, {10, 20}, {30, 35}}}}}};
    const CoverageChange change = find_coverage_change(before, now);
    ASSERT_EQ(change.lost.blocks.size(), 1);
    EXPECT_EQ(change.lost.blocks[0].location, "p+0x23");
    EXPECT_TRUE(change.gained.blocks.empty());
}

TEST(CoverageChange, FollowsModulesThatCameWentOrHaveANewVersion) {
    const auto reached = [](std::uint32_t start, const char* name) {
        return OutlinedFunction{{start, start + 1}, name, {1, 2}};
    };
    const std::vector<CodeRange> block{{0, 1}};
    const ReachedCode before{
        {{"libz.so.1.2", "1", {reached(0, "kept"), reached(1, "dropped")}, block},
         {"libgone.so", "2", {reached(0, "gone")}, block}}};
    const ReachedCode now{{{"libnew.so", "3", {reached(0, "new")}, block},
                           {"libz.so.1.3", "4", {reached(1, "kept")}, block}}};
    const CoverageChange change = find_coverage_change(before, now);
    using ::testing::Field;
    EXPECT_THAT(change.lost.functions, ElementsAre(Field(&FunctionChange::name, "gone")));
    EXPECT_THAT(change.gained.functions, ElementsAre(Field(&FunctionChange::name, "new")));
    EXPECT_THAT(change.removed, ElementsAre(Field(&FunctionChange::name, "dropped")));
    EXPECT_THAT(change.lost.blocks, ElementsAre(Field(&BlockChange::location, "libgone.so+0x0")));
    EXPECT_THAT(change.gained.blocks, ElementsAre(Field(&BlockChange::location, "libnew.so+0x0")));
}

RC_GTEST_PROP(CoverageChange, ADamagedBaselineIsRefusedOrEqualsItself, ()) {
    static const std::string kReport =
        R"({"format":1,"totals":{"functions":{"covered":1,"total":1},"blocks":{"covered":2,)"
        R"("total":3}},"modules":[{"name":"p","identity":"1"}],"functions":[{"module":0,)"
        R"("location":"p+0x10","size":9,"name":null,"blocks":{"covered":2,"total":3}}],)"
        R"("covered_blocks":[{"module":0,"blocks":[[16,4],[20,5]]}]})";
    nlohmann::json flat = nlohmann::json::parse(kReport).flatten();
    const nlohmann::json values{nullptr, -1, 0, 7, 0.5, UINT32_MAX, UINT64_MAX, "", "+0x", true};
    *std::next(flat.begin(), any_between<long>(0, std::ssize(flat) - 1)) =
        values[any_between<std::size_t>(0, values.size() - 1)];
    const std::string text = flat.unflatten().dump();
    const Bytes bytes(text.begin(), text.end());
    ReachedCode code;
    try {
        code = parse_reached_code(as_text(any_between(0, 3) == 0 ? damaged(bytes) : bytes));
    } catch (const Error&) {
        return;
    }
    const CoverageChange change = find_coverage_change(code, code);
    RC_ASSERT(change.lost.blocks.empty() && change.lost.functions.empty());
}

}  // namespace
}  // namespace branchfuzz::testing
