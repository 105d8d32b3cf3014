/// Nothing of the user's is overwritten, and a campaign keeps to its program.
#include <sys/stat.h>

#include "tests/defaults/fixture.h"

namespace branchfuzz::testing {
namespace {

class Files : public Defaults {
protected:
    Files() {
        install(puppet_, "program");
        seed("a", "crash");
        seed("b", "fine");
    }

    void find_crash() { ASSERT_EQ(fuzz({"-E", "0"}, program_).status, 0); }

    const Words program_{"./program", "@@"};
};

TEST_F(Files, NoOutputIsTheProgramAModuleAnInputOrPartOfACampaign) {
    find_crash();
    install(test_program("libdeep_plugin.so"), "lib/plugin.so");
    fs::copy_file(folder_ / record_, folder_ / "sent.record");
    fs::create_symlink("in/a", folder_ / "link");
    folder_.write("settings", "mine");
    const Words precious{"program",
                         "lib/plugin.so",
                         "in/a",
                         "link",
                         "settings",
                         saved("crashes").at(0),
                         saved("queue").at(0),
                         record_,
                         "sent.record",
                         "out/default/campaign.json"};
    for (const std::string& path : precious) {
        const std::string before = text_of(path);
        for (Words command :
             std::vector<Words>{{"cov", "-i", "in", "-o"},
                                {"cov", "-i", "in", "--stdout"},
                                {"replay", "-i", "in/a", "-o"},
                                {"replay", "-i", "in/a", "--stderr"},
                                {"triage", "-i", "in", "-o"},
                                {"tmin", "-i", "in/a", "-o"},
                                {"cmin", "-i", "in", "-o", "few", "--stdout"},
                                {"fuzz", "-i", "in", "-o", "other", "-E", "0", "--stderr"},
                                {"doctor", "-i", "in/a", "--stdout"}}) {
            command.push_back(path);
            SCOPED_TRACE(::testing::PrintToString(command));
            expect_refusal(verb(command, {"./program", "settings", "@@"}), "would overwrite");
            ASSERT_EQ(text_of(path), before);
        }
    }
    expect_refusal(verb({"status", "out", "-o", "out/default/fuzzer_stats"}), "part of a campaign");
    expect_refusal(cov({"-o", "both", "--stdout", "both"}, program_), "the file of -o");
    expect_refusal(cov({"-f", folder_ / "in/a"}, program_), "one of the inputs");
}

TEST_F(Files, AnEarlierOutputIsReplacedButOnlyOnceTheChecksHavePassed) {
    folder_.write("log", "old");
    folder_.write("report", "old");
    EXPECT_EQ(cov({"-o", "report", "--stdout", "log"}, {"./missing"}).status, 2);
    EXPECT_EQ(cov({"-o", "program", "--stdout", "log"}, program_).status, 2);
    EXPECT_EQ(fuzz({"-x", "missing", "--stdout", "log"}, program_).status, 2);
    EXPECT_EQ(text_of("log") + text_of("report"), "oldold");
    EXPECT_EQ(cov({"-o", "report", "--stdout", "log"}, program_).status, 0);
    EXPECT_EQ(text_of("log"), "");
    EXPECT_THAT(text_of("report"), HasSubstr("edges"));
}

TEST_F(Files, ACampaignRefusesAnotherProgramAndNamesTheWayOut) {
    find_crash();
    const std::string before = text_of("out/default/campaign.json");
    expect_refusal(fuzz({"-E", "0"}, {hazards_, "status"}), "Give -o a new folder");
    expect_refusal(verb({"fuzz", "-i", "-", "-o", "out"}, {hazards_, "status"}),
                   "is another program");
    EXPECT_EQ(text_of("out/default/campaign.json"), before);
}

TEST_F(Files, ACampaignResumesWithANewBuildAnywhereAndRerunsItsFindings) {
    find_crash();
    EXPECT_THAT(fuzz({"-E", "0"}, program_).err, Not(HasSubstr("new build")));
    install(puppet_, "patched/program", "a patch");
    EXPECT_THAT(fuzz({"-E", "0"}, {"patched/program", "@@"}).err,
                AllOf(HasSubstr("a new build of program"), HasSubstr("still fails on 1 of 1")));
    install("/bin/cat", "fixed/program");
    EXPECT_THAT(verb({"fuzz", "-i", "-", "-o", "out", "-E", "0"}, {"fixed/program"}).err,
                HasSubstr("no longer fails on out/default/crashes/id:000000"));
    EXPECT_THAT(contents("crashes"), ElementsAre("crash"));
}

TEST_F(Files, AProgramThatIsReplacedDuringACampaignIsNotTakenForTheOldOne) {
    Process engine(fuzz_command({}, program_), folder_.path());
    ASSERT_TRUE(eventually([&] { return !saved("queue").empty(); }));
    install("/bin/cat", "program");
    EXPECT_TRUE(eventually([&] {
        return engine.errors().find("still fails on 0 of") != std::string::npos;
    })) << engine.errors();
    const Finished finished = engine.end(SIGTERM);
    EXPECT_EQ(finished.status, 0);
    EXPECT_THAT(finished.err, HasSubstr("program has been replaced"));
    for (const std::string& input : contents("unconfirmed"))
        EXPECT_THAT(input, Not(::testing::StartsWith("crash")));
}

TEST_F(Files, ACampaignThatIsMovedWithItsProgramFindsItAndKeepsItsRights) {
    for (const std::string& program : {std::string("./program"), folder_ / "here/program"}) {
        install(puppet_, "here/program");
        ASSERT_EQ(run(fuzz_command({"-i", "../in", "-E", "0", "--allow-network"}, {program, "@@"}),
                      folder_ / "here")
                      .status,
                  0);
        fs::rename(folder_ / "here", folder_ / "there");
        const Finished finished = verb({"triage", "-i", "there/out"});
        EXPECT_THAT(finished.out, HasSubstr("1 crash in 1 group")) << finished.err;
        fs::remove_all(folder_ / "there");
    }
}

TEST_F(Files, ACopyOfAProjectRunsItsOwnProgram) {
    install(puppet_, "here/program");
    ASSERT_EQ(run(fuzz_command({"-i", "../in", "-E0"}, program_), folder_ / "here").status, 0);
    fs::copy(folder_ / "here", folder_ / "copy", fs::copy_options::recursive);
    install("/bin/cat", "copy/program");
    EXPECT_THAT(verb({"triage", "-i", "copy/out"}).out, HasSubstr("0 crashes"));
}

TEST_F(Files, ReadingARecordOverwritesNothingThatItsCommandNames) {
    folder_.write("settings", "mine");
    ASSERT_EQ(verb({"replay", "-i", "in/a", "--format", "record", "-o", "record"},
                   {"./program", "-csettings", "@@"})
                  .status,
              1);
    expect_refusal(verb({"replay", "-i", "record", "-o", "settings"}),
                   "named in the program's command");
    EXPECT_EQ(text_of("settings"), "mine");
}

TEST_F(Files, AQueuedInputReachesTheDiskBeforeItGetsItsName) {
    const Finished finished =
        under({"strace", "-f", "--detach-on=execve", "-o", "calls", "-e",
               "trace=fsync,fdatasync,syncfs,openat,rename,renameat,renameat2"},
              fuzz_command({"-E", "2000"}, tagfile_));
    if (finished.err.starts_with("strace:")) GTEST_SKIP() << finished.err;
    std::istringstream calls(text_of("calls"));
    std::map<std::string, bool> is_flushed;
    std::size_t named = 0;
    for (std::string line; std::getline(calls, line);) {
        const std::size_t quote = line.find('"') + 1;
        const std::string path = line.substr(quote, line.find('"', quote) - quote);
        if (line.find("sync") < line.find('(')) {
            for (auto& [staged, flushed] : is_flushed) flushed = true;
        } else if (line.find("O_CREAT") != std::string::npos) {
            is_flushed[path] = false;
        } else if (line.find("rename") < quote && line.find("/queue/id:") != std::string::npos) {
            EXPECT_TRUE(is_flushed[path]) << line;
            ++named;
        }
    }
    EXPECT_GT(named, 5U);
    EXPECT_EQ(named, saved("queue").size());
}

TEST_F(Files, ALinkOrAFifoInACampaignIsRefusedAndNotWrittenThrough) {
    find_crash();
    const std::string victim = folder_.write("victim", "kept");
    for (const char* name : {"plot_data", "tokens.dict", "fuzzer_stats", "postponed"}) {
        const fs::path path = folder_.path() / "out/default" / name;
        fs::remove(path);
        ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
        expect_refusal(fuzz({"-E", "0"}, program_), "a special file");
        EXPECT_LE(verb({"status", "out"}).status, 2);
        fs::remove(path);
        fs::create_symlink(victim, path);
        expect_refusal(fuzz({"-E", "0"}, program_), "is a link");
        fs::remove(path);
    }
    ASSERT_EQ(mkfifo((folder_ / "out/default/queue/id:000009").c_str(), 0600), 0);
    EXPECT_EQ(fuzz({"-E", "0"}, program_).status, 0);
    EXPECT_EQ(read_text(victim), "kept");
    fs::rename(folder_ / "out/default/records", folder_ / "private");
    fs::create_symlink(folder_ / "private", folder_ / "out/default/records");
    expect_refusal(fuzz({"-E", "0"}, program_), "is a link");
}

TEST_F(Files, ANewLineInTheProgramsNameStaysText) {
    install(puppet_, "a\nFORGED");
    const Words program{"./a\nFORGED", "@@"};
    EXPECT_THAT(fuzz({"-E", "0"}, program).err +
                    verb({"replay", "-i", "in/a", "--format", "tenet"}, program).err +
                    verb({"triage", "-i", "out"}).err,
                Not(HasSubstr("\nFORGED")));
}

TEST_F(Files, ThreeAtSignsNameTheInputAsAFileOfArguments) {
    cov({"-j1", "--stdout", "shown"}, {"echo", "@@@"});
    EXPECT_THAT(text_of("shown"), ::testing::MatchesRegex("(@/[^@]*input\n)+"));
}

}  // namespace
}  // namespace branchfuzz::testing
