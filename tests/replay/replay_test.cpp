#include <nlohmann/json.hpp>

#include "engine/replay/loop_folding.h"
#include "tests/replay/fixture.h"

namespace branchfuzz::testing {
namespace {

using namespace std::string_literals;
using Replaying = InFolder;

/// The lines of the call stack in a text view.
Words stack_in(const std::string& text) {
    const std::size_t start = text.find('\n', text.find("Call stack")) + 1;
    return lines_of(text.substr(start, text.find("\n\n", start) - start));
}

TEST_F(Replaying, EachKindOfCrashHasItsVerdict) {
    const std::vector<std::array<std::string, 3>> cases{
        {"w00\x10", "null write at bug_zoo+0x", "SIGSEGV on a write of 1 byte at 0x10"},
        {"r00\x20", "null read at", "a read of 1 byte at 0x20"},
        {"p00" + filler_, "wild write at", "at 0x4141414141414141"},
        {"m00", "null write at bug_zoo+0x", "-> memmove@plt (tail call)"},
        {"j00AAAA\0\0\0\0"s, "wild jump at", "a branch to 0x41414141"},
        {"j00" + filler_, "wild jump at", "instruction call "},
        {"s00" + filler_, "smashed return address at", "instruction ret"},
        {"n00\x02", "smashed return address at", "which ended in: null write"},
        {"k00" + filler_, "smashed return address at", "*** stack smashing detected ***"},
        {"o00", "stack overflow in", "more frames"},
        {"h00", "abort at", "fatal: bad header"},
        {"a00", "abort at", "a call of __assert_fail"},
        {"d00", "division by zero at", "SIGFPE"}};
    for (const auto& [input, start, detail] : cases) {
        const Finished finished = replay(input);
        EXPECT_EQ(finished.status, 1) << finished.err;
        EXPECT_THAT(finished.out,
                    AllOf(StartsWith(start), HasSubstr(detail), HasSubstr("10 of 10 runs")));
        EXPECT_LE(lines_of(finished.out).size(), 70) << finished.out;
    }
}

TEST_F(Replaying, ASmashedStackHasTheCallsOfAWholeOne) {
    // Both go down five levels, leave frames by longjmp, and are called back by the C library.
    const Words smashed = stack_in(replay("s\x05\x04" + std::string(200, 'A')).out);
    const Words whole = stack_in(replay("w\x05\x04").out);
    ASSERT_GT(whole.size(), 4);
    ASSERT_EQ(smashed.size(), whole.size());
    EXPECT_EQ(Words(smashed.begin() + 2, smashed.end()), Words(whole.begin() + 2, whole.end()));
    EXPECT_THAT(whole, Contains("  5 times:"s));
}

TEST_F(Replaying, NamesAreDemangledAndAnExceptionLeavesNoFrames) {
    EXPECT_THAT(stack_in(replay("", {}, "named_bugs").out),
                ::testing::ElementsAre(
                    ContainsRegex(R"(#0 .* shapes::draw\(int\).* \(named_bugs.cpp:13\))"),
                    ContainsRegex(R"(#1 .* main.* \(named_bugs.cpp:22\))"),
                    HasSubstr("not covered"), HasSubstr("_start")));
}

TEST_F(Replaying, UnpackedCodeHasAHistory) {
    const Finished finished = replay("", {}, "crash_in_unpacked_code");
    EXPECT_THAT(finished.out, AllOf(StartsWith("null write at unpacked-"),
                                    HasSubstr("mov dword ptr"), HasSubstr("10 of 10 runs")));
    const Words stack = stack_in(finished.out);
    ASSERT_GT(stack.size(), 2);
    EXPECT_THAT(stack[0], ContainsRegex(R"(#0 unpacked-.*\+0x100b)"));
    EXPECT_THAT(stack[1], ContainsRegex(R"(#1 unpacked-.*\+0x1005)"));
    EXPECT_THAT(stack[2], HasSubstr("#2 crash_in_unpacked_code+"));
}

TEST_F(Replaying, BrokenDebugDataGivesOffsets) {
    const std::string garbage = folder_.write("garbage", std::string(300, '\xa5'));
    ASSERT_EQ(run({"objcopy", "--update-section", ".debug_info=" + garbage, "--update-section",
                   ".debug_line=" + garbage, test_program("named_bugs"), folder_ / "broken"})
                  .status,
              0);
    const Finished finished = branchfuzz({"replay", "-i", garbage}, {"./broken"});
    EXPECT_EQ(finished.status, 1);
    EXPECT_THAT(finished.out, AllOf(StartsWith("null write at broken+0x"), Not(HasSubstr(".cpp"))));
}

TEST_F(Replaying, ThreadsChildrenAndHandlersAreFollowed) {
    EXPECT_EQ(stack_in(replay("t\1\1").out).size(), 1);
    EXPECT_EQ(stack_in(replay("c\1\1").out).size(), stack_in(replay("w\1\1").out).size());
    EXPECT_THAT(replay("g11").out, HasSubstr("#1 the kernel, to handle SIGUSR1"));
    EXPECT_THAT(replay("g11", {"--format", "branches"}).out,
                ContainsRegex("^# thread .*# signal SIGUSR1\n.*# signal SIGSEGV\n$"));
}

TEST_F(Replaying, AHangShowsItsLoopOrWhatItWaitsIn) {
    const Finished loop = replay("H11", {"-t", "200"});
    EXPECT_EQ(loop.status, 0);
    EXPECT_THAT(loop.out,
                AllOf(StartsWith("hang in the loop at bug_zoo+0x"), HasSubstr("at least")));
    EXPECT_THAT(replay("S11", {"-t", "200"}).out, StartsWith("hang in the loop at"))
        << "with no decision";
    EXPECT_THAT(replay("P11", {"-t", "200"}).out,
                AllOf(StartsWith("hang: "), ContainsRegex("#0 [^\n]* -> pause@plt")));
}

TEST_F(Replaying, AnInputThatDoesNotCrashSaysSo) {
    const Finished finished = replay("fine");
    EXPECT_EQ(finished.status, 0);
    EXPECT_THAT(finished.out, StartsWith("no crash: the program exited with status 0\n"));
}

TEST_F(Replaying, LastGivesTheEndOfTheWholeListing) {
    const auto branches = [&](const Words& options) {
        Words lines = lines_of(replay("l00300000", options).out);
        std::erase_if(lines, [](const std::string& line) { return line.starts_with('#'); });
        return lines;
    };
    const Words all = branches({"--format", "branches"});
    ASSERT_GT(all.size(), 600'000);
    EXPECT_EQ(branches({"--format", "branches", "--last", "50"}), Words(all.end() - 50, all.end()));
}

TEST_F(Replaying, CallsAreIndentedByDepth) {
    EXPECT_THAT(replay("", {"--format", "calls"}, "named_bugs").out,
                ContainsRegex("\n    main  from outside\n      shapes::unwind.int.  from [^\n]*\n"
                              "        shapes::unwind.*\n      shapes::draw"));
}

TEST_F(Replaying, TenetHasAnAddressForEachInstruction) {
    Words expected;
    for (const std::string& line : lines_of(replay("w44", {"--format", "insns"}).out)) {
        if (line.starts_with("bug_zoo+0x")) expected.push_back("rip=0x7000" + line.substr(10, 4));
    }
    ASSERT_GT(expected.size(), 100);
    const auto addresses = [&](Words options) {
        options.insert(options.end(), {"--format", "tenet", "--rebase", "70000000"});
        Words lines = lines_of(replay("w44", options).out);
        for (std::string& line : lines) line.erase(0, line.rfind("rip="));
        return lines;
    };
    EXPECT_EQ(addresses({}), expected);
    const Words last = addresses({"--last", "5"});
    ASSERT_THAT(last.size(), AllOf(::testing::Gt(5), ::testing::Lt(100)));
    EXPECT_EQ(last, Words(expected.end() - std::ssize(last), expected.end()));
    replay("w44", {"--format", "record", "-o", "record"});
    EXPECT_EQ(lines_of(branchfuzz({"replay", "--trace", "record", "--format", "tenet", "--rebase",
                                   "70000000"})
                           .out),
              expected);
}

TEST_F(Replaying, PerfettoCallsNestAndNoTimeIsInvented) {
    const Finished finished = replay("t44", {"--format", "perfetto", "--timing"});
    const auto trace = nlohmann::json::parse(finished.out);
    EXPECT_EQ(trace["otherData"]["clock"], "branch index");
    EXPECT_THAT(finished.err, HasSubstr("has no clock"));
    std::map<int, int> depths;
    for (const auto& event : trace["traceEvents"]) {
        if (event["ph"] == "B") ++depths[event["tid"]];
        if (event["ph"] == "E") {
            ASSERT_GE(--depths[event["tid"]], 0);
        }
    }
    EXPECT_THAT(depths,
                AllOf(::testing::SizeIs(2), ::testing::Each(::testing::Pair(::testing::_, 0))));
}

TEST_F(Replaying, AgainstShowsWhereTheRunsPart) {
    folder_.write("good", "x11");
    const Finished finished = replay("w11", {"--against", "good"});
    EXPECT_EQ(finished.status, 1) << finished.err;
    EXPECT_THAT(finished.out, ContainsRegex("The runs part after [0-9]+ branches"));
    // The jump of the switch.
    EXPECT_THAT(finished.out,
                ContainsRegex("1 edge that only this run takes[^\n]*\n[^\n]* indirect-jump 1\n$"));
    EXPECT_THAT(replay("x11", {"--against", "good"}).out, HasSubstr("The runs do not part"));
}

TEST_F(Replaying, BadArgumentsNameTheWayOut) {
    const std::vector<std::pair<Words, std::string>> cases{
        {{"-o", "input"}, "would overwrite"},
        {{"--last", "0"}, "--last takes"},
        {{"--format", "xml"}, "Use text or"},
        {{"--format", "record"}, "Give -o FILE"},
        {{"--against", "missing"}, "cannot read"},
        {{"--thread", "77", "--format", "calls"}, "has no thread 77"},
        {{"--module", "libnothing"}, "matches nothing"}};
    for (const auto& [options, message] : cases) {
        const Finished finished = replay("w00", options);
        EXPECT_EQ(finished.status, 2);
        EXPECT_THAT(finished.err, HasSubstr(message));
    }
}

TEST(LoopFolding, FoldsLoopsInLoops) {
    const std::vector<std::uint32_t> items{7, 1, 2, 2, 2, 3, 1, 2, 2, 2, 3, 8};
    const std::vector<FoldedLine> expected{{0, 0}, {0, 1, 2, true}, {1, 6}, {1, 7, 3},
                                           {2, 9}, {1, 10},         {0, 11}};
    EXPECT_EQ(fold_loops(items), expected);
    EXPECT_EQ(last_lines(expected, 3),
              (std::vector<FoldedLine>{expected[1], expected[3], {2, 9}, {1, 10}, {0, 11}}));
}

}  // namespace
}  // namespace branchfuzz::testing
