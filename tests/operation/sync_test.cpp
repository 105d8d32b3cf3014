/// Work beside other fuzzers: our own instances, foreign folders, and the real AFL++.
#include <sys/stat.h>

#include "engine/store/inbox.h"
#include "engine/store/shelf.h"
#include "tests/campaigns/fixture.h"

namespace branchfuzz::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class Sync : public CommandLine {
protected:
    Sync() { seed("plain", "plain"); }

    /// Waits for an input, and returns the `sync:` note of its name.
    std::string source_of(const std::string& input, const std::string& instance,
                          const std::string& kind = "queue") {
        std::string source = "nowhere";
        eventually([&] {
            for (const fs::path& path : saved(kind, instance)) {
                if (read_text(path) == input)
                    source = note_in_name(path.filename().native(), "sync").value_or("");
            }
            return source != "nowhere";
        });
        return source;
    }

    const Words locks_{test_program("locks")};
};

Words names_in(const std::vector<Inbox::Delivery>& deliveries) {
    Words names;
    for (const Inbox::Delivery& delivery : deliveries) {
        for (const fs::path file : delivery.files)
            names.push_back(delivery.source + ' ' + file.filename().native());
    }
    return names;
}

TEST_F(Sync, AnInboxReportsWhatIsNewOrChangedAndNothingElse) {
    for (const char* path : {"out/own/queue/mine", "out/other/queue/a", "out/other/queue/.state/x",
                             "out/other/crashes/c", "libfuzzer/deep/b", "libfuzzer/.part",
                             "libfuzzer/x/y/fuzzer_setup", "libfuzzer/x/y/queue/q"})
        folder_.write(path, "1");
    mkfifo((folder_ / "libfuzzer/pipe").c_str(), 0600);
    fs::create_symlink(".", folder_ / "libfuzzer/circle");
    Inbox inbox(folder_ / "out/own", {folder_ / "libfuzzer/", folder_ / "later"});
    EXPECT_THAT(names_in(inbox.look()), ElementsAre("other a", "libfuzzer b", "libfuzzer q"));
    EXPECT_THAT(names_in(inbox.look()), IsEmpty());

    folder_.write("libfuzzer/deep/b", "12");
    fs::last_write_time(folder_.write("later/old", "1"),
                        fs::file_time_type::clock::now() - std::chrono::years(9));
    EXPECT_THAT(names_in(inbox.look()), ElementsAre("libfuzzer b", "later old"));
}

TEST_F(Sync, AForeignFolderIsImportedWhileItGrowsAndOnceForEachContent) {
    folder_.write("corpus/first", "the left key");
    Process engine(fuzz_command({"-F", "corpus"}, locks_), folder_.path());
    EXPECT_EQ(source_of("the left key", "default"), "corpus");
    folder_.write("corpus/copy $(of) first\n", "the left key");
    folder_.write("corpus/second", "the right key");
    folder_.write("corpus/third", "the wrong key");
    EXPECT_EQ(source_of("the right key", "default"), "corpus");
    EXPECT_EQ(source_of("the wrong key", "default", "crashes"), "corpus");
    EXPECT_EQ(engine.end(SIGTERM).status, 0);

    ASSERT_EQ(fuzz({"-F", "corpus", "-E", "500"}, locks_).status, 0);
    EXPECT_EQ(stat("corpus_imported"), 2);
    EXPECT_EQ(std::ranges::count(contents("queue"), "the left key"), 1);
}

TEST_F(Sync, AnImportMayBeSlowerThanTheSeeds) {
    folder_.write("corpus/slow", "unlockerslowly");
    const Process engine(fuzz_command({"-F", "corpus"}, locks_), folder_.path());
    EXPECT_EQ(source_of("unlockerslowly", "default"), "corpus");
}

TEST_F(Sync, ASeedThatWaitsIsSolvedAmongFastOnes) {
    for (const char* content : {"a", "b", "12345678slowly"}) seed(content, content);
    EXPECT_EQ(fuzz({"-V", "100", "--stop-on-crash"}, locks_).status, 1);
    EXPECT_THAT(contents("crashes"), ElementsAre(::testing::StartsWith("unlockedslowly")));
}

TEST_F(Sync, InstancesShareAndOnlyARunningMainHasTheMarker) {
    folder_.write("left/key", "the left key");
    folder_.write("right/key", "the right key");
    Process main(fuzz_command({"-M", "one", "-i", "left"}, locks_), folder_.path());
    Process secondary(fuzz_command({"-S", "two", "-i", "right"}, locks_), folder_.path());
    EXPECT_EQ(source_of("the left key", "two"), "one");
    EXPECT_EQ(source_of("the right key", "one"), "two");
    EXPECT_TRUE(fs::exists(folder_ / "out/one/is_main_node"));
    EXPECT_FALSE(fs::exists(folder_ / "out/two/is_main_node"));
    EXPECT_EQ(main.end(SIGTERM).status, 0);
    EXPECT_EQ(secondary.end(SIGTERM).status, 0);
    EXPECT_FALSE(fs::exists(folder_ / "out/one/is_main_node"));

    EXPECT_THAT(fuzz({"-i", "-"}, {}).err, HasSubstr("as with -S one"));
    EXPECT_EQ(fuzz({"-i", "-", "-S", "two", "-E", "0"}, {}).status, 0);
    EXPECT_EQ(run(branchfuzz_command({"cov", "-i", "out"}), folder_.path()).status, 0);
}

/// The parameter is the role of afl-fuzz. We take the other.
class BesideAfl : public Sync, public ::testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Roles, BesideAfl, ::testing::Values("-M", "-S"));

TEST_P(BesideAfl, InputsCrossBothWaysAndItsToolsReadUs) {
    if (!fs::exists("/usr/bin/afl-fuzz")) GTEST_SKIP() << "install scripts/packages-operation.txt";
    ASSERT_EQ(run({"afl-clang-fast", "-O1", source_path("tests/operation/programs/locks.c"), "-o",
                   folder_ / "instrumented"})
                  .status,
              0);
    folder_.write("left/key", "the left key");
    folder_.write("right/key", "the right key");
    // afl-whatsup evaluates fuzzer_stats, where the program's name goes.
    const std::string name = "./a\"; touch hit; `touch hit` $(touch hit)";
    fs::copy(locks_[0], folder_ / name);
    Process ours(fuzz_command({GetParam() == "-M" ? "-S" : "-M", "ours", "-i", "left"}, {name}),
                 folder_.path());
    ASSERT_EQ(source_of("the left key", "ours"), "");
    Process theirs(
        {"env", "AFL_NO_UI=1", "AFL_NO_AFFINITY=1", "AFL_SKIP_CPUFREQ=1", "AFL_IMPORT_FIRST=1",
         "AFL_DISABLE_TRIM=1", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1", "afl-fuzz", GetParam(),
         "afl", "-i", "right", "-o", "out", "--", "./instrumented"},
        folder_.path());
    EXPECT_EQ(source_of("the left key", "afl"), "ours");
    EXPECT_EQ(source_of("the right key", "ours"), "afl");
    ASSERT_TRUE(eventually([&] {
        return !read_stats(folder_ / "out", "ours").empty() &&
               !read_stats(folder_ / "out", "afl").empty();
    }));

    const Finished summary = run({"afl-whatsup", "out"}, folder_.path());
    EXPECT_THAT(summary.out, HasSubstr("Fuzzers alive : 2")) << summary.err;
    EXPECT_FALSE(fs::exists(folder_ / "hit") || fs::exists(folder_ / "out/hit"));
    const std::string status = run(branchfuzz_command({"status", "out"}), folder_.path()).out;
    EXPECT_THAT(status, HasSubstr("2 of 2"));
    EXPECT_THAT(status, HasSubstr("afl (AFL++)"));
    theirs.end(SIGINT);
    EXPECT_EQ(ours.end(SIGTERM).status, 0);

    const Finished plot = run({"afl-plot", "out/ours", "plots"}, folder_.path());
    EXPECT_EQ(plot.status, 0) << plot.err;
    for (const char* chart : {"edges", "exec_speed", "high_freq", "low_freq"})
        EXPECT_THAT(read_text(folder_.path() / "plots" / (chart + std::string(".png"))),
                    HasSubstr("IEND"));
}

}  // namespace
}  // namespace branchfuzz::testing
