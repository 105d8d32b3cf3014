#include "engine/store/shelf.h"
#include "tests/campaigns/fixture.h"

namespace branchfuzz::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::StartsWith;
using namespace std::string_literals;

class Campaign : public CommandLine {
protected:
    /// Ends a campaign whose target has left a daemon, and checks that no process is left.
    Finished end_by(int signal, Words options = {}) {
        options.insert(options.end(), {"-t", "600000"});
        seed("a", "plain");
        seed("b", "daemon");
        Process engine(fuzz_command(options, {puppet_}), folder_.path());
        // The warden, its child, the fork server, the run, and the daemon with its parent.
        std::vector<pid_t> family;
        EXPECT_TRUE(eventually([&] {
            return fs::exists(folder_ / "out/default/queue") && !saved("queue").empty() &&
                   (family = engine.descendants()).size() >= 6;
        }));
        kill(engine.pid(), signal);
        Finished finished = engine.wait();
        for (const pid_t pid : family)
            EXPECT_TRUE(eventually([&] { return !is_alive(pid); })) << pid;
        return finished;
    }

    static bool is_alive(pid_t pid) {
        std::error_code gone;
        return !fs::read_symlink("/proc/" + std::to_string(pid) + "/exe", gone).empty();
    }
};

class UnderEachTracer : public Campaign, public ::testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Software, UnderEachTracer, ::testing::Values("soft", "soft-pt"));

TEST_P(UnderEachTracer, NestedByteTestsAreSolvedOneByOne) {
    seed("start", "Fu..");
    const Finished finished =
        fuzz({"--tracer", GetParam(), "-E", "200000", "-G", "4", "--stop-on-crash"},
             {test_program("nested_bytes")});
    EXPECT_EQ(finished.status, 1) << finished.err;
    EXPECT_THAT(contents("crashes"), ElementsAre("Fuzz"));
    EXPECT_THAT(contents("queue"), ::testing::Contains(StartsWith("Fuz")));
}

TEST_P(UnderEachTracer, ASeededCampaignRepeats) {
    copy_seeds("elf");
    std::vector<Words> queues;
    for (int i = 0; i < 2; ++i) {
        fs::remove_all(folder_ / "out");
        ASSERT_EQ(
            fuzz({"--tracer", GetParam(), "-E", "1500", "-t", "5000"}, {"readelf", "-a", "@@"})
                .status,
            0);
        queues.push_back(contents("queue"));
        queues.back().push_back(std::to_string(stat("execs_done")) +
                                std::to_string(stat("edges_found")));
        EXPECT_EQ(stat("stability"), 100);
    }
    EXPECT_GT(queues[0].size(), 20);
    EXPECT_TRUE(queues[0] == queues[1]);
}

TEST_P(UnderEachTracer, SeedsAreSortedOutAndTheCampaignGoesOn) {
    for (const char* content : {"crash", "crash too", "hang", "traced", "parent", "fine", ""}) {
        seed("seed "s + content, content);
    }
    seed("copy", "fine");
    seed("large", std::string(101, 'x'));
    const Finished finished =
        fuzz({"--tracer", GetParam(), "-E", "0", "-t", "300", "-G", "100"}, {puppet_});
    EXPECT_EQ(finished.status, 0) << finished.err;
    EXPECT_THAT(contents("queue"), ElementsAre("fine"));
    EXPECT_THAT(contents("crashes"), ElementsAre("crash"));
    EXPECT_THAT(contents("hangs"), ElementsAre("hang"));
    EXPECT_THAT(contents("unconfirmed"), ElementsAre("parent", "traced"));
    EXPECT_EQ(note_in_name(saved("unconfirmed").at(0).filename().native(), "why"), "killed-server");
    EXPECT_EQ(note_in_name(saved("unconfirmed").at(1).filename().native(), "why"),
              "no-native-crash");
    EXPECT_THAT(finished.err, HasSubstr("in/large is skipped: it is over the limit of 100 bytes"));
}

TEST_F(Campaign, EachBugIsOneGroupWhateverThePath) {
    const std::string bugs = "ablmnostwxy";
    for (const char bug : bugs) {
        for (char path = '0'; path < '6'; ++path) {
            // Addresses that are not canonical fault at the branch, and the others at their target.
            std::string words;
            for (int i = 0; i < 8; ++i)
                words += path % 2 == 0 ? std::string(8, path) : path + "AAAA\0\0\0"s;
            seed({bug, path}, std::string{bug, path} + words.substr(0, 56 + (path % 3 * 4)));
        }
    }
    seed("z", "fine");
    const Finished finished = fuzz({"-E", "0"}, {test_program("planted_bugs")});
    std::string found;
    for (const std::string& input : contents("crashes")) found += input[0];
    EXPECT_EQ(found, bugs) << finished.err;
    EXPECT_THAT(saved("unconfirmed"), IsEmpty());
}

TEST_F(Campaign, RecursionInAStaticProgramIsOneGroup) {
    for (const char* input : {"o0", "o1", "o2", "z"}) seed(input, input);
    EXPECT_EQ(fuzz({"-E", "0"}, {test_program("planted_bugs_static")}).status, 0);
    EXPECT_THAT(contents("crashes"), ElementsAre("o0"));
}

TEST_F(Campaign, ACrashThatDidNotConfirmDoesNotHideOneThatDoes) {
    seed("a", "fine");
    folder_.write("words", "\"masked\"");
    const Finished finished =
        fuzz({"-x", "words", "-E", "20000", "-G", "8", "--stop-on-crash"}, {puppet_});
    EXPECT_EQ(finished.status, 1) << finished.err;
}

TEST_F(Campaign, AFailedCommandLeavesTheRecordedTarget) {
    ASSERT_EQ(fuzz({"-E", "0"}, {puppet_}).status, 0);
    ASSERT_EQ(fuzz({}, {"true"}).status, 2);
    EXPECT_THAT(read_text(folder_ / "out/default/campaign.json"), HasSubstr("puppet"));
}

TEST_F(Campaign, ADictionaryOpensWhatMutationCannot) {
    folder_.write("words", "not a token\n\"open sesame, now\"\n");
    const Finished finished =
        fuzz({"-x", "words@2", "-E", "2000", "--stop-on-crash"}, {test_program("long_token")});
    EXPECT_EQ(finished.status, 1);
    EXPECT_THAT(finished.err, HasSubstr("words:1: line skipped"));
    EXPECT_THAT(finished.err, HasSubstr("starts from one byte"));
}

TEST_F(Campaign, AFindIsTrimmed) {
    seed("padded", "Fuz" + std::string(500, '.'));
    ASSERT_EQ(fuzz({"-E", "500"}, {test_program("nested_bytes")}).status, 0);
    const Words queue = contents("queue");
    ASSERT_GT(queue.size(), 1);
    EXPECT_LT(queue[1].size(), 100);
}

TEST_F(Campaign, EdgesThatVaryStopCountingAsNew) {
    seed("a", "wobble");
    ASSERT_EQ(fuzz({"-E", "1500", "-G", "64"}, {puppet_}).status, 0);
    EXPECT_LT(stat("stability"), 100);
    EXPECT_LE(std::ranges::count_if(contents("queue"),
                                    [](auto& text) { return text.starts_with("wobble"); }),
              4);
}

TEST_F(Campaign, TwoWorkersFillOneQueueWithNoGaps) {
    copy_seeds("tagfile");
    ASSERT_EQ(fuzz({"-j", "2", "-E", "1000"}, tagfile_).status, 0);
    const std::vector<fs::path> queue = saved("queue");
    ASSERT_GT(queue.size(), 10);
    for (std::size_t id = 0; id < queue.size(); ++id) {
        EXPECT_EQ(std::stoul(note_in_name(queue[id].filename().native(), "id").value_or("")), id);
    }
    EXPECT_EQ(stat("corpus_count"), queue.size());
    EXPECT_EQ(stat("workers"), 2);
    EXPECT_LT(stat("exec_timeout"), 1000);
    EXPECT_THAT(read_text(folder_ / "out/default/plot_data"),
                ::testing::MatchesRegex("#[^\n]*\n(([^,\n]+, ){12}[0-9]+\n)+"));
}

TEST_F(Campaign, TheSameCommandResumesAndLosesNothing) {
    seed("a", "crash");
    seed("b", "fine");
    ASSERT_EQ(fuzz({"-E", "200"}, {puppet_}).status, 0);
    const std::vector<fs::path> queue = saved("queue");
    const Finished finished = fuzz({"-E", "200"}, {puppet_});
    EXPECT_THAT(finished.err, HasSubstr("resuming"));
    EXPECT_THAT(saved("queue"), IsSupersetOf(queue));
    EXPECT_EQ(std::ranges::count(contents("queue"), "fine"), 1);
    EXPECT_EQ(std::ranges::count(contents("crashes"), "crash"), 1);
    EXPECT_GE(stat("execs_done"), 400);
}

TEST_F(Campaign, OneOfFormatOneOpensWhole) {
    fs::copy(source_path("tests/formats/campaign-1"), folder_ / "out", fs::copy_options::recursive);
    const std::vector<fs::path> queue = saved("queue");
    const std::vector<fs::path> crashes = saved("crashes");
    const double runs = stat("execs_done");

    const Finished report = run(branchfuzz_command({"cov", "-i", "out"}), folder_.path());
    EXPECT_THAT(report.err, HasSubstr("--timeout=500 -- cksum @@"));
    EXPECT_THAT(report.out, HasSubstr(std::to_string(queue.size()) + "  exited with status 0"));
    ASSERT_EQ(fuzz({"-i", "-", "-E", "0"}, {}).status, 0);
    EXPECT_EQ(saved("queue"), queue);
    EXPECT_EQ(saved("crashes"), crashes);
    EXPECT_EQ(stat("saved_crashes"), 1);
    EXPECT_GT(stat("execs_done"), runs);
}

TEST_F(Campaign, CtrlCLeavesAWholeCampaignAndNoProcess) {
    EXPECT_EQ(end_by(SIGINT).status, 0);
    EXPECT_THAT(contents("queue"), ElementsAre("plain"));
    EXPECT_EQ(stat("corpus_count"), 1);
}

TEST_F(Campaign, NoProcessOutlivesAKilledEngine) {
    EXPECT_EQ(end_by(SIGKILL).status, 128 + SIGKILL);
}

TEST_F(Campaign, NoProcessOutlivesAKilledEngineWithoutNamespaces) {
    EXPECT_EQ(end_by(SIGKILL, {"--no-sandbox"}).status, 128 + SIGKILL);
}

}  // namespace
}  // namespace branchfuzz::testing
