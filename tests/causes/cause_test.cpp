/// The causes of planted bugs, against what changing each byte does to the untouched program.
#include "tests/causes/fixture.h"
#include "tests/support/messages.h"

namespace branchfuzz::testing {
namespace {

using Offsets = std::vector<int>;

const std::map<char, Offsets> kPlantedBytes{{'a', {24, 25, 26, 27, 28, 29, 30, 31}},
                                            {'b', {10, 11}},
                                            {'c', {12}},
                                            {'d', {14, 15, 16, 17}},
                                            {'e', {18, 19, 20}},
                                            {'f', {22}},
                                            {'g', {32, 33, 34, 35}},
                                            {'h', {5, 6}},
                                            {'i', {37}},
                                            {'j', {7}},
                                            {'k', {48, 49}},
                                            {'l', {9}},
                                            {'m', {13}},
                                            {'n', {23}},
                                            {'o', {2, 3}},
                                            {'p', {4}},
                                            {'q', {40}},
                                            {'r', {38}},
                                            {'s', {40, 41, 42}}};

class PlantedCauses : public Causes, public ::testing::WithParamInterface<const char*> {
protected:
    /// The first two bytes only choose the way.
    Offsets bytes_that_change_the_crash(const std::string& input) {
        const auto crash_of = [&](const std::string& tried) {
            return run({"env", "PLANTED_REPORT=1", planted(GetParam())[0],
                        folder_.write("tried", tried)})
                .out;
        };
        const std::string usual = crash_of(input);
        Offsets offsets;
        for (int offset = 2; offset < std::ssize(input); ++offset) {
            std::string changed = input;
            changed[offset] = static_cast<char>(changed[offset] ^ 1);
            if (crash_of(changed) != usual) offsets.push_back(offset);
        }
        return offsets;
    }
};

TEST_P(PlantedCauses, TheBytesAreExactlyThoseThatChangeTheCrash) {
    for (const auto& [bug, offsets] : kPlantedBytes) {
        const std::string input = planted_input(bug, 3);
        EXPECT_EQ(cause_of(input, planted(GetParam()))["input_bytes"].get<Offsets>(), offsets)
            << bug;
        EXPECT_EQ(bytes_that_change_the_crash(input), offsets) << bug;
    }
}

INSTANTIATE_TEST_SUITE_P(All, PlantedCauses,
                         ::testing::Values("O0", "O2", "O0_static", "O2_static"),
                         [](const auto& each) { return each.param; });

TEST_F(Causes, AnOverwrittenCallbackShowsItsValueItsBytesAndItsStore) {
    const Json cause = cause_of(planted_input('a'), planted());
    EXPECT_EQ(cause["value"], "0x353535353535");
    EXPECT_THAT(cause["controls"], ElementsAre("next-instruction"));
    EXPECT_THAT(cause["store"]["stack"].dump(), HasSubstr("planted.c"));
    EXPECT_THAT(branchfuzz({"replay", "-i", "input"}, planted()).out,
                AllOf(HasSubstr("the target 0x353535353535 comes from bytes 24-31 of the input"),
                      HasSubstr("00000010  35 35 35 35 35 35 35 35 35 35 35 35 35 35 00 00"),
                      HasSubstr("stored by")));
}

TEST_F(Causes, ABadWriteShowsItsValueAndTheCompareThatLetItThrough) {
    const Json cause = cause_of(planted_input('b'), planted());
    EXPECT_THAT(cause["controls"], ElementsAre("write-address", "written-value"));
    EXPECT_THAT(cause["written_bytes"], ElementsAre(8));
    EXPECT_THAT(cause["compare"]["operands"], ElementsAre("0x35", "0xfd"));
}

TEST_F(Causes, ANullPointerOwesNothingToTheInputAndAFailedTestHasNoBadValue) {
    const Json null = cause_of(planted_input('I'), planted());
    EXPECT_EQ(null["value"], "0x0");
    EXPECT_THAT(null["input_bytes"], IsEmpty());
    const Json assertion = cause_of(planted_input('H'), planted());
    EXPECT_THAT(assertion["input_bytes"], IsEmpty());
    EXPECT_THAT(assertion["checked_bytes"], ElementsAre(0));
}

TEST_F(Causes, AFillThatRunsOffItsMemoryComesFromItsSize) {
    const Json cause = cause_of(planted_input('O'), planted());
    EXPECT_THAT(cause["input_bytes"], ElementsAre(44));
    EXPECT_THAT(cause["controls"], ElementsAre("write-address"));
}

TEST_F(Causes, AServersBytesAreCountedInItsFileOfMessages) {
    const Json cause = cause_of(list_of({"hi", "N" + std::string(24, 'A'), "G"}),
                                {test_program("greeter")}, {"--socket", "tcp:7000"});
    EXPECT_THAT(cause["input_bytes"], ElementsAre(27, 28, 29, 30, 31, 32, 33, 34));
}

TEST_F(Causes, TriageRanksByWhatTheInputControls) {
    for (const char* const name : {"E0", "E1", "E2", "d0", "d1", "b0", "a0"})
        folder_.write(std::string("in/") + name, planted_input(name[0], name[1] - '0'));
    Words order;
    const Json sarif =
        Json::parse(branchfuzz({"triage", "-i", "in", "--format", "sarif"}, planted()).out);
    for (const Json& result : sarif["runs"][0]["results"])
        order.push_back(result["properties"]["smallest"]["path"].get<std::string>() + " " +
                        result["level"].get<std::string>());
    EXPECT_THAT(order, ElementsAre("in/a0 error", "in/b0 error", "in/d0 warning", "in/E0 note"));
}

TEST_F(Causes, TminKeepsTheBytesOfTheBadValue) {
    folder_.write("input", planted_input('a').replace(24, 8, "\xef\xbe\xad\xde\x01\x02\x03\x04"));
    ASSERT_EQ(branchfuzz({"tmin", "-i", "input", "-o", "small"}, planted()).status, 0);
    EXPECT_EQ(read_text(folder_ / "small"),
              "a" + std::string(23, '0') + "\xef\xbe\xad\xde\x01\x02\x03\x04");
}

}  // namespace
}  // namespace branchfuzz::testing
