/// What `cov` says of blockers and crashes, and how much it finds behind a blocker.
#include <random>
#include <set>

#include "engine/coverage/blockers/reach_sizes.h"
#include "tests/coverage/fixture.h"

namespace branchfuzz::testing {
namespace {

/// Runs `cov` on an optimised and a plain build of programs/blockers.c.
class Blockers : public Coverage, public ::testing::WithParamInterface<const char*> {
protected:
    void SetUp() override { seed("first", "....MAGInumbBTk.hello"); }

    std::string output(const char* format) {
        const Finished finished = cov({"--format", format}, {test_program(GetParam()), "@@"});
        EXPECT_EQ(finished.status, 0) << finished.err;
        return finished.out;
    }

    /// The one in `function` that ranks highest.
    nlohmann::json blocker_in(const std::string& function) {
        if (blockers_.is_null()) blockers_ = nlohmann::json::parse(output("json"))["blockers"];
        return row_of(blockers_, "function", function);
    }

    void expect_turned_by(const std::string& function, int first, int last, const Words& wanted) {
        nlohmann::json blocker = blocker_in(function);
        EXPECT_EQ(blocker["depends_on"], "input") << function;
        EXPECT_EQ(blocker["input_bytes"],
                  nlohmann::json({{"input", "in/first"}, {"first", first}, {"last", last}}))
            << function;
        EXPECT_EQ(blocker["wanted"], wanted) << function;
    }

    nlohmann::json blockers_;
};

TEST_P(Blockers, ThoseOfOptionsAreRankedApartThoughMoreIsBehindThem) {
    for (const char* function :
         {"by_option", "by_copied_option", "by_variable", "by_parsed_setting"}) {
        EXPECT_EQ(blocker_in(function)["depends_on"], "setting") << function;
        EXPECT_GT(blocker_in(function)["behind"]["blocks"],
                  blocker_in("by_magic")["behind"]["blocks"]);
    }
    const Words order{"input", "unknown", "setting"};
    EXPECT_TRUE(std::ranges::is_sorted(blockers_, {}, [&](const nlohmann::json& blocker) {
        return std::ranges::find(order, blocker["depends_on"].get<std::string>());
    }));
    const std::string text = output("text");
    EXPECT_LT(text.find("in by_magic"), text.find("needs another option or setting"));
    EXPECT_LT(text.find("needs another option or setting"), text.find("in by_option"));
}

TEST_P(Blockers, StateThatAnInputCouldChangeIsNoSetting) {
    for (const char* function : {"by_flag", "by_field", "by_name", "by_count"})
        EXPECT_EQ(blocker_in(function)["depends_on"], "unknown") << function;
    EXPECT_EQ(blocker_in("by_missing_byte")["input_bytes"]["first"], 100);
    EXPECT_EQ(blocker_in("by_size")["wanted"], Words());
    EXPECT_EQ(blocker_in("by_size")["depends_on"], "input");
}

TEST_P(Blockers, EachHasTheBytesThatFeedItAndTheValueThatItWants) {
    expect_turned_by("by_magic", 4, 7, {R"("LOCK")"});
    expect_turned_by("by_big_endian", 8, 11, {R"("\x01\x02\x03\x04")"});
    expect_turned_by("by_bound", 12, 12, {R"("\xf1")"});
    expect_turned_by("by_table", 13, 13, {});
    expect_turned_by("by_own_compare", 16, 16, {R"("abracadabra")"});
    // How many bytes the C library looks at depends on the processor.
    EXPECT_EQ(blocker_in("by_strcmp")["input_bytes"]["first"], 16);
    EXPECT_EQ(blocker_in("by_strcmp")["wanted"], Words({R"("open sesame")"}));
    EXPECT_EQ(blocker_in("by_strstr")["wanted"], Words({R"("NEEDLE")"}));
}

TEST_P(Blockers, AFieldOfZerosIsOfferedInBothOrders) {
    seed("first", std::string("....MAGInumbBTk.hell\0\0\0.", 24));
    expect_turned_by("by_zero_field", 21, 22, {R"("4\x12")", R"("\x124")"});
}

TEST_P(Blockers, NoReportHasTheValueOfAVariable) {
    for (const char* format : {"json", "text", "dictionary"}) {
        const Finished finished =
            cov({"--format", format, "--top", "all", "--env", "BLOCKERS_TOKEN=s3cr3t-value"},
                {test_program(GetParam()), "@@"});
        EXPECT_THAT(finished.out,
                    ::testing::AllOf(HasSubstr("open sesame"), Not(HasSubstr("s3cr"))));
    }
}

TEST_P(Blockers, ACompareShowsTheValuesOfAllInputs) {
    seed("second", "....magi....BTl.other");
    const nlohmann::json compare = blocker_in("by_magic")["compare"];
    EXPECT_THAT(compare["text"].get<std::string>(), ::testing::StartsWith("cmp"));
    EXPECT_EQ(compare["sides"][0]["values"], Words({"0x4947414d 'MAGI'", "0x6967616d 'magi'"}));
    EXPECT_EQ(compare["sides"][1]["values"], Words({"0x4b434f4c 'LOCK'"}));
    EXPECT_THAT(blocker_in("by_magic")["disassembly"].dump(), HasSubstr("0x4b434f4c"));

    const nlohmann::json call = blocker_in("by_strcmp")["compare"];
    EXPECT_THAT(call["text"].get<std::string>(), HasSubstr("strcmp"));
    EXPECT_EQ(call["sides"][0]["values"], Words({R"("hello")", R"("other")"}));
}

TEST_P(Blockers, ASwitchNamesItsMissingCases) {
    seed("second", "....MAGInumbBTn.hello");
    blocker_in("by_switch");
    const nlohmann::json blocker = row_of(blockers_, "description", "4 of 6 cases never taken");
    std::set<std::string> values;
    for (const nlohmann::json& missing : blocker["missing_cases"])
        values.insert(missing["values"].at(0).get<std::string>());
    EXPECT_THAT(values, ::testing::ElementsAre("0x6c 'l'", "0x6d 'm'", "0x6f 'o'", "0x70 'p'"));
    EXPECT_EQ(blocker["compare"]["sides"][0]["values"], Words({"0x6b 'k'", "0x6e 'n'"}));
    EXPECT_THAT(blocker["wanted"].get<Words>(),
                ::testing::UnorderedElementsAre(R"("l")", R"("m")", R"("o")", R"("p")"));
}

TEST_P(Blockers, FuzzTakesTheDictionaryAndThePlaceToFocusOn) {
    const std::string dictionary = output("dictionary");
    EXPECT_THAT(lines_of(dictionary), ::testing::IsSupersetOf({R"("LOCK")", R"("open sesame")"}));
    folder_.write("wanted.dict", dictionary);
    const std::string place = blocker_in("by_magic")["focus"];
    const Finished fuzzed =
        run(branchfuzz_command({"fuzz", "-i", "in", "-o", "out", "-j1", "-s1", "-E", "3000", "-x",
                                "wanted.dict", "--focus", place},
                               {test_program(GetParam()), "@@"}),
            folder_.path());
    ASSERT_EQ(fuzzed.status, 0) << fuzzed.err;
    EXPECT_THAT(fuzzed.err, Not(HasSubstr("wanted.dict")));
    EXPECT_NE(run(branchfuzz_command({"cov", "-i", "out", "--reaches", place}), folder_.path()).out,
              "");
}

INSTANTIATE_TEST_SUITE_P(Builds, Blockers, ::testing::Values("blockers", "blockers_plain"));

TEST_F(Coverage, AServersBlockersHaveTheValuesOfEachMessage) {
    const Finished finished = run(branchfuzz_command(
        {"cov", "-i", source_path("corpus/notes"), "--socket", "tcp:2100", "--format", "json"},
        {build_path("harnesses/notes"), "2100"}));
    ASSERT_EQ(finished.status, 0) << finished.err;
    Words seen;
    const nlohmann::json blockers = nlohmann::json::parse(finished.out)["blockers"];
    for (const nlohmann::json& blocker : blockers) seen.push_back(blocker["compare"].dump());
    // The login is not the last message.
    EXPECT_THAT(seen, ::testing::Contains(HasSubstr("guest guest")));
}

TEST_F(Coverage, ACrashHasTheGroupOfTriageAndACommandThatReplaysIt) {
    seed("it's a crash", "f");
    seeds({"a", "af"});
    const nlohmann::json inputs =
        nlohmann::json::parse(report({"--format", "json", "--env", "KEY=secret"}))["inputs"];
    const nlohmann::json group = nlohmann::json::parse(
        branchfuzz({"triage", "-i", "in/af", "--format", "json"}).out)["groups"][0];
    const nlohmann::json crash = row_of(inputs, "path", "in/it's a crash");
    EXPECT_EQ(crash["finding"], nlohmann::json({{"group", group["key"]},
                                                {"verdict", group["verdict"]},
                                                {"place", group["location"]},
                                                {"function", group["function"]},
                                                {"is_confirmed", true}}));
    EXPECT_EQ(row_of(inputs, "path", "in/af")["finding"], crash["finding"]);
    EXPECT_FALSE(row_of(inputs, "path", "in/a").contains("replay"));
    EXPECT_THAT(inputs.dump(), Not(HasSubstr("secret")));

    const Finished replayed =
        run({"env", "KEY=secret", "PATH=" + build_path("bin").native() + ":/usr/bin", "sh", "-c",
             crash["replay"]},
            folder_.path());
    EXPECT_EQ(replayed.status, 1) << replayed.err;
    EXPECT_THAT(replayed.out, HasSubstr(group["verdict"].get<std::string>()));
}

/// Most edges lead onwards, so that there are cycles and also long ways without any.
CodeGraph random_graph(std::mt19937& random, std::uint32_t size) {
    CodeGraph graph;
    for (std::uint32_t node = 0; node < size; ++node) {
        graph.add_node({1, random() % 2, random() % 100});
        for (auto count = random() % 4; count > 0; --count)
            graph.add_successor(random() % 40 == 0 ? random() % size
                                                   : node + (random() % (size - node)));
    }
    return graph;
}

TEST(ReachSizes, EqualAPlainSearchOrAreBoundsThatSaySo) {
    std::mt19937 random(1);
    std::size_t bounds = 0;
    for (const std::uint32_t size : {1, 2, 10, 100, 1000, 20'000}) {
        const CodeGraph graph = random_graph(random, size);
        std::vector<std::vector<std::uint32_t>> starts(size);
        for (std::vector<std::uint32_t>& each : starts) {
            for (auto count = random() % 30; count > 0; --count) each.push_back(random() % size);
        }
        const std::vector<Reach> exact = measure_reach(graph, starts, UINT32_MAX);
        const std::vector<Reach> hurried = measure_reach(graph, starts, 0);
        std::vector<std::uint32_t> marks(size, UINT32_MAX);
        for (std::uint32_t question = 0; question < std::min(size, 300U); ++question) {
            std::vector<std::uint32_t> found;
            graph.search(starts[question], marks, question, found);
            CodeAmount expected;
            for (const std::uint32_t node : found) expected += graph.amount_of(node);
            ASSERT_TRUE(exact[question].is_exact);
            ASSERT_EQ(
                std::tie(exact[question].blocks, exact[question].functions, exact[question].bytes),
                std::tie(expected.blocks, expected.functions, expected.bytes));
            const Reach& bound = hurried[question];
            bounds += bound.is_exact ? 0 : 1;
            ASSERT_TRUE(bound.is_exact ? bound.bytes == expected.bytes
                                       : bound.bytes >= expected.bytes);
        }
    }
    EXPECT_GT(bounds, 0);
}

TEST(ReachSizes, NeedNoSearchForALongChainOrCycle) {
    constexpr std::uint32_t kSize = 200'000;
    for (const bool is_cycle : {false, true}) {
        CodeGraph graph;
        std::vector<std::vector<std::uint32_t>> starts;
        for (std::uint32_t node = 0; node < kSize; ++node) {
            graph.add_node({1, 0, 1});
            if (is_cycle || node + 1 < kSize) graph.add_successor((node + 1) % kSize);
            starts.push_back({node});
        }
        const std::vector<Reach> reaches = measure_reach(graph, starts, 0);
        EXPECT_TRUE(std::ranges::all_of(reaches, &Reach::is_exact));
        EXPECT_EQ(reaches[kSize / 4].blocks, is_cycle ? kSize : kSize / 4 * 3);
    }
}

}  // namespace
}  // namespace branchfuzz::testing
