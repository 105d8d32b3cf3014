#include <gmock/gmock.h>

#include "engine/cli/quantities.h"
#include "engine/mutate/dictionary.h"
#include "engine/store/campaign_record.h"
#include "engine/store/plot_data.h"
#include "tests/support/paths.h"
#include "tests/support/property.h"
#include "tracer/base/error.h"
#include "tracer/base/text.h"
#include "tracer/image/code_walk.h"
#include "tracer/image/elf_image.h"
#include "tracer/serve/memory_map.h"

namespace branchfuzz::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using namespace std::string_literals;

std::vector<std::string> tokens_in(const std::string& file) {
    std::vector<std::string> tokens;
    for (const Bytes& token : parse_dictionary(as_bytes(file)).tokens)
        tokens.emplace_back(as_text(token));
    return tokens;
}

TEST(Dictionary, ReadsTheSyntaxOfBothFuzzers) {
    EXPECT_THAT(tokens_in("# comment\n\n\"a\"\n  my-name@2 = \"b\\x00\\\\\\\"\" # "
                          "why\nq=\"x\"y\"\n\"\t\xc3\xa9\\n\""),
                ElementsAre("a", "b\0\\\""s, "x\"y", "\t\xc3\xa9\n"));
}

TEST(Dictionary, ReadsWhatWindowsEditorsSave) {
    EXPECT_THAT(tokens_in("\xef\xbb\xbf# note\r\n\"a\"\r\n\"b\"\r"), ElementsAre("a", "b"));
    EXPECT_THAT(tokens_in("\xff\xfe\"\0\xe9\0\"\0\r\0\n\0"s), ElementsAre("\xc3\xa9"));
    EXPECT_THAT(tokens_in("\xfe\xff\0\"\0a\0\""s), ElementsAre("a"));
    // Without its mark, UTF-16 is not guessed at.
    EXPECT_THROW(tokens_in("\0\"\0a\0\""s), Error);
}

TEST(Dictionary, NamesEachBadLineAndKeepsTheRest) {
    const std::string file =
        "bare\r\n\"\"\n\"good\"\n\"\\q\"\n\"open\n\"" + std::string(2000, 'a') + '"';
    std::vector<std::size_t> lines;
    for (const auto& problem : parse_dictionary(as_bytes(file)).problems)
        lines.push_back(problem.line);
    EXPECT_THAT(lines, ElementsAre(1, 2, 4, 5, 6));
    EXPECT_THAT(tokens_in(file), ElementsAre("good"));
}

RC_GTEST_PROP(Dictionary, AnyEscapedTokenComesBack, (const Bytes& token)) {
    RC_PRE(!token.empty());
    std::string line = "name=\"";
    for (const std::uint8_t byte : token) line += fmt::format("\\x{:02x}", byte);
    RC_ASSERT(parse_dictionary(as_bytes(line + '"')).tokens == std::vector<Bytes>(1, token));
}

RC_GTEST_PROP(Dictionary, DamageGivesOnlyUsableTokens, ()) {
    const Bytes file = damaged(read_file(source_path("corpus/dictionaries/xml.dict")));
    for (const Bytes& token : parse_dictionary(file).tokens) {
        RC_ASSERT(!token.empty() && token.size() <= kLongestToken);
    }
}

TEST(Text, NothingThatATerminalActsOnGetsThrough) {
    EXPECT_EQ(printable("a\x1b[2J\n\xc2\x9b\xe2\x80\xae\xe2\x80\xac\xff \xc3\xa9"),
              "a\\x1b[2J\\x0a\\xc2\\x9b\\xe2\\x80\\xae\\xe2\\x80\\xac\\xff \xc3\xa9");
    EXPECT_EQ(plain_word("a,b/$(c) d.so"), "a_b___c__d.so");
}

RC_GTEST_PROP(Text, AFieldIsOneWordAndComesBack, (const std::string& text)) {
    const std::string field = as_field(text);
    RC_ASSERT(field.find_first_of(" \t\n\r\x1b") == std::string::npos);
    RC_ASSERT(from_field(field) == text);
}

TEST(Quantities, FollowTheHabitsOfAfl) {
    EXPECT_EQ(parse_size("-m", "200", 1 << 20, UINT64_MAX), 200U << 20);
    EXPECT_EQ(parse_size("-m", "2G", 1 << 20, UINT64_MAX), 2ULL << 30);
    EXPECT_TRUE(parse_timeout("250+").is_ceiling);
    EXPECT_EQ(parse_timeout("250").limit, std::chrono::milliseconds(250));
    for (const char* bad : {"", "4", "-5", "1s", "+", "99999999999999999999"}) {
        EXPECT_THROW(parse_timeout(bad), Error) << bad;
    }
}

RC_GTEST_PROP(Quantities, ASizeIsRightOrRefused, (std::uint64_t number)) {
    constexpr std::uint64_t kMost = 1ULL << 47;
    const std::string text = std::to_string(number) + "k";
    if (number == 0 || number > kMost >> 10) {
        RC_ASSERT_THROWS_AS(parse_size("-m", text, 1, kMost), Error);
    } else {
        RC_ASSERT(parse_size("-m", text, 1, kMost) == number << 10);
    }
}

RC_GTEST_PROP(CampaignRecordFile, HoldsAnyBytes,
              (const std::string& folder, const std::vector<std::string>& words,
               std::int64_t date)) {
    const CampaignRecord record{{folder, words, words, words, words, date, folder},
                                words,
                                words,
                                words,
                                words,
                                words,
                                folder,
                                folder,
                                {{folder, folder}}};
    RC_ASSERT(parse_campaign_record(format_campaign_record(record)) == record);
}

RC_GTEST_PROP(CampaignRecordFile, DamageIsAnErrorOrARecord, ()) {
    const std::string text =
        format_campaign_record({{"/home", {"--tracer=soft"}, {"program", "@@"}}});
    try {
        RC_ASSERT(parse_campaign_record(as_text(damaged({text.begin(), text.end()})))
                      .target.command.size() <= 3U);
    } catch (const Error& error) {
        RC_ASSERT(std::string(error.what()).starts_with("is "));
    }
}

RC_GTEST_PROP(StatsFile, TotalsComeBackAndNamesStayInert,
              (std::uint64_t time, std::uint64_t runs, const std::string& name)) {
    Stats stats;
    stats.totals = {time, runs, 3, 4, 5, 6, 7, 8, 9, 10};
    stats.banner = stats.command_line = stats.mode_reason = name + "\nexecs_done : 1\"$(`";
    const std::string text = format_fuzzer_stats(stats);
    RC_ASSERT(parse_fuzzer_stats(text).totals == stats.totals);
    RC_ASSERT(text.find_first_of("\"$`\\\r") == std::string::npos);
    RC_ASSERT(parse_fuzzer_stats(name).totals == StatsTotals{});
}

RC_GTEST_PROP(StatsFile, AnyCutGivesEachValueWholeOrNotAtAll, ()) {
    Stats stats;
    stats.totals.execs_done = 123456;
    stats.execs_per_sec = 789.25;
    const std::string text = format_fuzzer_stats(stats);
    const Stats cut = parse_fuzzer_stats(text.substr(0, any_between<std::size_t>(0, text.size())));
    RC_ASSERT(cut.totals.execs_done == 0U || cut.totals.execs_done == 123456U);
    const Stats broken = parse_fuzzer_stats(as_text(damaged({text.begin(), text.end()})));
    RC_ASSERT(broken.execs_per_sec >= 0 && broken.stability() >= 0);
}

RC_GTEST_PROP(PlotRow, ComesBackAndIsRefusedWithoutItsLastColumn,
              (std::uint64_t time, std::uint64_t runs, std::uint32_t edges)) {
    Stats stats;
    stats.totals = {time, runs};
    stats.edges_found = edges;
    const std::string row = format_plot_row(stats);
    RC_ASSERT(parse_plot_row(row) == point_of(stats));
    RC_ASSERT(!parse_plot_row(row.substr(0, any_between<std::size_t>(0, row.rfind(' ')))));
    const Bytes broken = damaged({row.begin(), row.end()});
    RC_ASSERT(!parse_plot_row(as_text(broken)) || std::ranges::count(broken, ',') >= 12);
}

RC_GTEST_PROP(PlotHistory, StaysSmallAndInOrderAndKeepsItsEnds, ()) {
    PlotHistory history;
    const auto step = any_between<std::uint64_t>(1, 100'000);
    const auto count = any_between<std::uint64_t>(1, 1500);
    for (std::uint64_t i = 1; i <= count; ++i) history.add({.seconds = i * step, .runs = i});
    const std::vector<PlotPoint>& points = history.points();
    RC_ASSERT(points.size() <= PlotHistory::kMostPoints);
    RC_ASSERT(points.size() >= std::min(count, PlotHistory::kMostPoints / 3));
    RC_ASSERT(std::ranges::is_sorted(points, {}, &PlotPoint::seconds));
    RC_ASSERT(points.front().runs == 1U && points.back().runs == count);
}

RC_GTEST_PROP(LearnedTokens, ComeBackFromTheirDictionary, (std::vector<Bytes> tokens)) {
    std::erase(tokens, Bytes{});
    RC_ASSERT(parse_dictionary(as_bytes(format_dictionary(tokens))).tokens == tokens);
}

RC_GTEST_PROP(MemoryMapLine, GivesItsFieldsOrNothing,
              (std::uint64_t start, const std::string& name)) {
    const std::string line =
        fmt::format("{:x}-{:x} r-xs 00001000 fe:00 12    /{}", start, ~start, name);
    const serve::Mapping mapping = serve::parse_mapping(line).value_or(serve::Mapping{});
    RC_ASSERT(mapping.start == start && mapping.end == ~start && mapping.file_offset == 0x1000U);
    RC_ASSERT(mapping.executable && mapping.shared && !mapping.writable &&
              mapping.path == "/" + name);
    const Bytes broken = damaged({line.begin(), line.end()});
    RC_ASSERT(serve::parse_mapping(as_text(broken)).value_or(serve::Mapping{}).path.size() <=
              broken.size());
}

TEST(ElfFile, GivesCodeAndFunctionsOfAStrippedProgram) {
    const Bytes file = read_file(build_path("harnesses/tagfile"));
    const CodeImage image = CodeImage::parse(file);
    const std::uint32_t entry = file[24] | file[25] << 8;
    EXPECT_EQ(image.identity().size(), 40);
    EXPECT_THAT(parse_elf(file).interpreter, HasSubstr("ld-linux"));
    EXPECT_EQ(image.function_start(entry + 5), entry);
    EXPECT_EQ(next_stop(image, entry, CpuMode::bits64).kind, FlowStop::Kind::indirect_call);
    EXPECT_TRUE(image.code_at(0).empty());
}

TEST(CodeWalk, TellsACallsPrefixFromTheEndOfTheInstructionBefore) {
    // call r12; mov al, 0x41; call rax
    const Bytes code{0x41, 0xff, 0xd4, 0xb0, 0x41, 0xff, 0xd0};
    const CodeImage image = CodeImage::of_parts("", 0, {{16, code}}, {16});
    const auto length_before = [&](std::uint32_t offset) {
        return call_ending_at(image, 16 + offset).value_or(BranchShape{}).length;
    };
    EXPECT_EQ(length_before(3), 3);
    EXPECT_EQ(length_before(5), 0);
    EXPECT_EQ(length_before(7), 2);
}

RC_GTEST_PROP(ElfFile, DamageIsAnErrorOrAnImage, ()) {
    static const Bytes kFile = read_file(source_path("corpus/elf/library.elf"));
    try {
        const CodeImage image =
            CodeImage::parse(damaged(kFile, any_between(0, 1) == 0 ? 400 : kFile.size()));
        const auto offset = any_between<std::uint32_t>(0, 2000);
        RC_ASSERT(!image.identity().empty() && image.code_at(offset).size() <= kFile.size());
        RC_ASSERT(image.function_start(offset).value_or(0) <= offset);
        next_stop(image, offset, CpuMode::bits64);
    } catch (const Error& error) {
        RC_ASSERT(std::string(error.what()).starts_with("is ") ||
                  std::string(error.what()).starts_with("has "));
    }
}

}  // namespace
}  // namespace branchfuzz::testing
