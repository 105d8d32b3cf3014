/// A function's calls are the times that it was entered.
#include "tests/coverage/fixture.h"

namespace branchfuzz::testing {
namespace {

TEST_F(Coverage, AFunctionsCallsAreItsEntriesOfEveryKind) {
    seeds({"a"});
    const auto functions =
        nlohmann::json::parse(report({"--format", "json"}, test_program("entries")))["functions"];
    const std::map<std::string, int> expected{
        {"starts_with_loop", 2}, {"jumps_on", 1},     {"falls_on", 1},
        {"shared", 3},           {"borrows_tail", 1}, {"warm", 1},
        {"warm.cold", 1},        {"recurs", 4},       {"last", 4},
        {"handle", 2},           {"main", 1}};
    for (const auto& [name, calls] : expected)
        EXPECT_EQ(row_of(functions, "name", name)["calls"], calls) << name;
}

TEST_F(Coverage, LcovCountsNoTurnOfALoopAsACall) {
    seeds({"a"});
    EXPECT_THAT(lines_of(report({"--format", "lcov"}, test_program("entries"))),
                ::testing::IsSupersetOf({"FNDA:4,last", "FNDA:2,handle", "FNDA:1,main"}));
}

}  // namespace
}  // namespace branchfuzz::testing
