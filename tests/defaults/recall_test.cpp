/// What a target is told, what is recorded of it, and what a record may grant.
#include <nlohmann/json.hpp>

#include "tests/defaults/fixture.h"

namespace branchfuzz::testing {
namespace {

class Recalled : public Defaults {
protected:
    Recalled() {
        seed("a", "a");
        seed("x", "x");
    }

    [[nodiscard]] bool is_anywhere_in_campaign(const std::string& text) const {
        return under({}, {"grep", "-rqaF", text, "out"}).status == 0;
    }
    /// As a user would who has never seen the campaign.
    Finished as_stranger(const Words& options, const Words& target = {}) const {
        return under({"env", "XDG_STATE_HOME=" + folder_ / "stranger", "TOKEN=secret"},
                     branchfuzz_command(options, target));
    }
    void edit_campaign(const std::string& key, const nlohmann::json& value) const {
        nlohmann::json record = nlohmann::json::parse(text_of("out/default/campaign.json"));
        record[key] = value;
        folder_.write("out/default/campaign.json", record.dump());
    }
};

TEST_F(Recalled, TheTargetGetsOnlyTheSmallEnvironmentAndWhatIsPassedOn) {
    const auto variables = [&](Words options) {
        options.insert(options.begin(), {"cov", "-i", "in/a", "--stdout", "shown"});
        under({"env", "TOKEN=secret", "OTHER=1", "LANG=C", "LD_TOKEN=secret"},
              branchfuzz_command(options, {"env"}));
        return text_of("shown");
    };
    EXPECT_THAT(variables({}),
                AllOf(HasSubstr("LANG=C\n"), HasSubstr("PATH=/"), Not(HasSubstr("secret"))));
    EXPECT_THAT(variables({"--env", "TOKEN"}),
                AllOf(HasSubstr("\nTOKEN=secret\n"), Not(HasSubstr("OTHER"))));
    EXPECT_THAT(variables({"--inherit-env"}),
                AllOf(HasSubstr("LD_TOKEN=secret\n"), HasSubstr("OTHER=1\n")));
}

TEST_F(Recalled, ASecretThatTheProgramComparesReachesNoCampaign) {
    seed("word", "some_word_of_a_document");
    const Words program{hazards_, "compare", "TOKEN"};
    ASSERT_EQ(
        under({"env", "TOKEN=FAKESECRET_91ab3"}, fuzz_command({"-E", "2000"}, program)).status, 0);
    EXPECT_FALSE(is_anywhere_in_campaign("FAKESECRET"));
}

TEST_F(Recalled, OfVariablesThatArePassedOnOnlyTheNamesAreRecorded) {
    for (const Words& option : {Words{"--env", "TOKEN", "-E0"}, Words{"--inherit-env", "-E0"}}) {
        fs::remove_all(folder_ / "out");
        under({"env", "TOKEN=FAKESECRET"}, fuzz_command(option, {hazards_, "needs", "TOKEN"}));
        ASSERT_THAT(contents("crashes"), ElementsAre("x"));
        EXPECT_FALSE(is_anywhere_in_campaign("FAKESECRET"));
        EXPECT_THAT(under({"env", "TOKEN=1"}, branchfuzz_command({"triage", "-i", "out"})).out,
                    HasSubstr("1 crash in 1 group"));
        EXPECT_THAT(verb({"triage", "-i", "out"}).err,
                    AllOf(HasSubstr("TOKEN"), HasSubstr("not set")));
    }
}

TEST_F(Recalled, ALaterVerbHasTheRecordedVariablesAndDate) {
    under({"env", "LD_LIBRARY_PATH=/opt/vendor"},
          fuzz_command({"-E", "0"}, {hazards_, "needs", "LD_LIBRARY_PATH"}));
    EXPECT_THAT(
        under({"env", "-u", "LD_LIBRARY_PATH"}, branchfuzz_command({"triage", "-i", "out"})).out,
        HasSubstr("1 crash in 1 group"));
    edit_campaign("date", 1'500'000'000);
    verb({"cov", "-i", "out", "--stdout", "shown"}, {hazards_, "date"});
    EXPECT_EQ(text_of("shown"), "1500000\n");
}

TEST_F(Recalled, NamingAnotherBuildChangesOnlyTheProgram) {
    ASSERT_EQ(
        fuzz({"-E", "0", "--guard-heap", "--env", "A=1", "-e", "png"}, {hazards_, "overrun", "0"})
            .status,
        0);
    install(hazards_, "new/hazards", "another build");
    install(hazards_, "renamed", "a third");
    fs::create_directory(folder_ / "sent");
    fs::copy_file(folder_ / record_, folder_ / "sent/crash.record");
    for (const std::string& input :
         {record_, std::string("sent/crash.record"), saved("crashes").at(0).native()}) {
        for (const Words& program : {Words{"new/hazards"}, Words{"./renamed", "overrun", "1"}}) {
            const Finished finished = verb({"replay", "-i", input}, program);
            EXPECT_EQ(finished.status, 1) << finished.err;
            EXPECT_THAT(finished.err, HasSubstr("--guard-heap --extension=png --env=A=1"));
        }
    }
    EXPECT_THAT(verb({"triage", "-i", "sent"}).out, HasSubstr("1 crash in 1 group"));
    EXPECT_THAT(fuzz({"-E", "0"}, {"new/hazards", "overrun", "0"}).err,
                HasSubstr("still fails on 1 of 1"));
}

TEST_F(Recalled, EachFindingRunsWithTheOptionsThatFoundIt) {
    const Words program{hazards_, "overrun", "0"};
    ASSERT_EQ(fuzz({"-E0", "-M", "a", "--no-memory-checks"}, program).status, 0);
    ASSERT_EQ(fuzz({"-E0", "-S", "b", "--guard-heap"}, program).status, 0);
    ASSERT_EQ(fuzz({"-E0", "-S", "b", "--no-memory-checks"}, program).status, 0);
    ASSERT_EQ(fuzz({"-E0", "-S", "c", "--crash-status", "0"}, {hazards_, "status"}).status, 2);
    EXPECT_EQ(verb({"replay", "-i", saved("crashes", "b").at(0)}).status, 1);
    EXPECT_THAT(verb({"triage", "-i", "out"}).out,
                AllOf(HasSubstr("2 groups"), Not(HasSubstr("did not crash"))));
    const Finished sanitized =
        verb({"replay", "-i", saved("crashes", "b").at(0)}, {test_program("hazards_sanitized")});
    EXPECT_THAT(sanitized.out, HasSubstr("heap-buffer-overflow")) << sanitized.err;
}

TEST_F(Recalled, TheSameBuildElsewhereKeepsTheUsersOptionsAndALevelledDictionary) {
    folder_.write("words", "\"word\"\n");
    under({"env", "TOKEN=1"},
          fuzz_command({"-E0", "--env", "TOKEN", "-x", "words@1"}, {hazards_, "needs", "TOKEN"}));
    install(hazards_, "same/hazards");
    EXPECT_THAT(
        under({"env", "TOKEN=1"}, fuzz_command({"-E0"}, {"same/hazards", "needs", "TOKEN"})).err,
        Not(HasSubstr("is gone")));
    EXPECT_THAT(text_of("out/default/campaign.json"),
                AllOf(HasSubstr("--env=TOKEN"), HasSubstr("words@1")));
    expect_refusal(verb({"cov", "-i", "out", "-o", "words"}), "a dictionary");
}

TEST_F(Recalled, ACampaignOfFormatOneKeepsItsBlocksRightAtTheirGuards) {
    const nlohmann::json record{{"format", 1},
                                {"folder", folder_.path()},
                                {"target_options", {"--guard-heap"}},
                                {"command", {hazards_, "status"}}};
    folder_.write("out/default/campaign.json", record.dump());
    for (int resume = 0; resume < 2; ++resume) {
        ASSERT_EQ(fuzz({"-E0", "--guard-heap"}, {hazards_, "status"}).status, 0);
        EXPECT_THAT(text_of("out/default/campaign.json"), HasSubstr("BRANCHFUZZ_GUARD_ALIGNED=0"));
    }
}

TEST_F(Recalled, EachPathStartsFromWhereItWasTyped) {
    folder_.write("data/old", "old");
    ASSERT_EQ(fuzz({"-E", "0", "--env", "OLD=data/old"}, {"sh", "-c", "cat"}).status, 0);
    folder_.write("elsewhere/new", "new");
    const auto shown_by = [&](const Words& target) {
        run(branchfuzz_command(
                {"cov", "-i", saved("queue").at(0), "--env", "NEW=new", "--stdout", "shown"},
                target),
            folder_ / "elsewhere");
        return text_of("elsewhere/shown");
    };
    EXPECT_EQ(shown_by({"sh", "-c", "cat $OLD $NEW"}), "oldnew");
    edit_campaign("command", {"sh", "-c", "cat $OLD $NEW"});
    EXPECT_EQ(shown_by({}), "oldnew");
}

TEST_F(Recalled, AResumeHasTheDictionariesAndFoldersAndTheTracer) {
    folder_.write("words", "\"crash\"\n");
    folder_.write("other/.keep", "");
    ASSERT_EQ(fuzz({"-E", "0", "-x", "words", "-F", "other"}, {puppet_}).status, 0);
    folder_.write("words", "no token\n");
    folder_.write("other/new", "crash from the other fuzzer");
    const Finished finished =
        verb({"fuzz", "-i", "-", "-o", "out", "-j1", "-V", "60", "--stop-on-crash"});
    EXPECT_THAT(finished.err, AllOf(HasSubstr("words:1"), HasSubstr("as the campaign has chosen")));
    EXPECT_EQ(finished.status, 1);
    EXPECT_EQ(nlohmann::json::parse(text_of("out/default/campaign.json"))["foreign_folders"],
              nlohmann::json::array({folder_ / "other"}));
}

TEST_F(Recalled, AStrangersRightsAreShownAndMustBeTypedAgain) {
    const std::vector<Words> rights{
        {"--no-sandbox"},          {"--allow-network"}, {"--allow-write", folder_ / "in"},
        {"-f", folder_ / "fixed"}, {"--env", "TOKEN"},  {"--inherit-env"}};
    for (const Words& right : rights) {
        SCOPED_TRACE(right.front());
        fs::remove_all(folder_ / "out");
        Words options = right;
        options.emplace_back("-E0");
        ASSERT_EQ(fuzz(options, {"cat", "@@"}).status, 0);
        EXPECT_EQ(verb({"cov", "-i", "out"}).status, 0);
        expect_refusal(as_stranger({"cov", "-i", "out"}), right.back());
        expect_refusal(as_stranger({"fuzz", "-i", "-", "-o", "out", "-E0"}),
                       "type those options again");
        EXPECT_THAT(as_stranger({"cov", "-i", "out"}, {"cat", "@@"}).err,
                    HasSubstr("counts only if it is typed again"));
        options.insert(options.begin(), {"fuzz", "-i", "-", "-o", "out"});
        EXPECT_EQ(as_stranger(options).status, 0);
        EXPECT_EQ(as_stranger({"cov", "-i", "out"}).status, 0);
    }
}

TEST_F(Recalled, AStrangersCampaignReadsNoneOfTheUsersFilesAndRunsNoAgent) {
    ASSERT_EQ(fuzz({"-E", "0"}, {"cat"}).status, 0);
    EXPECT_EQ(as_stranger({"cov", "-i", "out"}).status, 0);
    edit_campaign("foreign_folders", {folder_ / "private"});
    edit_campaign("dictionaries", {folder_ / "key"});
    const Finished resumed = verb({"fuzz", "-i", "-", "-o", "out", "-E0"});
    expect_refusal(resumed,
                   "--dictionary=" + folder_ / "key" + " --foreign=" + folder_ / "private");

    edit_campaign("target_options", {"--agent", "touch " + folder_ / "ran"});
    expect_refusal(verb({"cov", "-i", saved("queue").at(0)}), "--agent=touch");
    EXPECT_EQ(verb({"cov", "-i", "out"}, {"cat"}).status, 0);
    edit_campaign("target_options", {"--stdout", folder_ / "ran"});
    expect_refusal(verb({"cov", "-i", "out"}), "cannot be used");
    EXPECT_FALSE(fs::exists(folder_ / "ran"));
}

TEST_F(Recalled, AStrangersCrashRecordGrantsNothing) {
    ASSERT_EQ(fuzz({"-E", "0", "--no-sandbox", "--env", "A=1"}, {hazards_, "needs", "A"}).status,
              0);
    fs::copy_file(folder_ / record_, folder_ / "sent");
    expect_refusal(as_stranger({"tmin", "-i", "sent", "-o", "small"}), "asks for: --no-sandbox");
    EXPECT_EQ(as_stranger({"replay", "-i", "sent"}, {hazards_}).status, 1);
    EXPECT_THAT(as_stranger({"replay", "-i", "sent", "--no-sandbox"}, {hazards_}).err,
                HasSubstr("the variables in sent count only if"));
}

TEST_F(Recalled, ACrashThatNeedsAWithheldRightIsNotCalledFixed) {
    under({"env", "TOKEN=1"},
          fuzz_command({"-E0", "--env", "TOKEN"}, {hazards_, "needs", "TOKEN"}));
    expect_refusal(as_stranger({"replay", "-i", record_}, {hazards_}), "does not show a fix");
    EXPECT_EQ(as_stranger({"replay", "-i", record_, "--env", "TOKEN"}, {hazards_}).status, 1);
}

TEST_F(Recalled, AStrangersCommandDoesNotRunWhereNothingContainsIt) {
    ASSERT_EQ(fuzz({"-E", "0"}, {"cat"}).status, 0);
    edit_campaign("command", {"touch", folder_ / "ran"});
    expect_refusal(under({test_program("older_kernel"), "landlock,namespaces"},
                         branchfuzz_command({"cov", "-i", "out"})),
                   "cannot contain the program");
    EXPECT_FALSE(fs::exists(folder_ / "ran"));
}

TEST_F(Recalled, AProgramThatDoesNotGetToItsInputIsToldOfTheEnvironment) {
    expect_refusal(fuzz({"-E", "0"}, {"sh", "-c", "test -n \"$LICENCE\" && cat"}), "--inherit-env");
}

TEST_F(Recalled, TheSamplesOfFormatTwoOpenWhole) {
    fs::copy(source_path("tests/formats/campaign-2"), folder_ / "out", fs::copy_options::recursive);
    expect_refusal(verb({"fuzz", "-i", "-", "-o", "out"}), "asks for: --env=TOKEN --dictionary=");
    install(puppet_, "puppet", "a later build");
    const Finished resumed =
        verb({"fuzz", "-i", "-", "-o", "out", "-j1", "-E", "20"}, {"./puppet"});
    EXPECT_EQ(resumed.status, 0);
    EXPECT_THAT(resumed.err, AllOf(HasSubstr("--extension=txt"), HasSubstr("with 1 inputs"),
                                   HasSubstr("still fails on 1 of 1")));
    EXPECT_THAT(contents("hangs"), ::testing::Contains("hang"));

    const std::string record = source_path("tests/formats/crash-2.record");
    EXPECT_THAT(verb({"replay", "--trace", record}).out,
                ::testing::StartsWith("null write at puppet+0x"));
    EXPECT_THAT(verb({"replay", "-i", record}, {puppet_}).err, HasSubstr("--crash-status=9"));
}

}  // namespace
}  // namespace branchfuzz::testing
