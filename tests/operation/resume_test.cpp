/// What a campaign keeps through kills, a full disk and torn files.
#include <sys/prctl.h>
#include <sys/wait.h>

#include <fstream>
#include <random>
#include <thread>

#include "engine/store/campaign_folder.h"
#include "tests/campaigns/fixture.h"

namespace branchfuzz::testing {
namespace {

using ::testing::Contains;
using ::testing::IsEmpty;
using ::testing::MatchesRegex;

using Files = std::map<fs::path, std::string>;

class Resume : public CommandLine {
protected:
    /// Orphans come to this process, where they can be counted.
    Resume() { prctl(PR_SET_CHILD_SUBREAPER, 1); }
    ~Resume() override { prctl(PR_SET_CHILD_SUBREAPER, 0); }

    static bool no_process_is_left() {
        return eventually([] {
            while (waitpid(-1, nullptr, WNOHANG | __WALL) > 0) {
            }
            return waitpid(-1, nullptr, WNOHANG | __WALL) < 0;
        });
    }

    /// Checks that each of `before` is as it was, and that no shelf has a gap. Returns all now.
    [[nodiscard]] Files check_kept(const Files& before) const {
        Files now;
        for (const char* kind : {"queue", "crashes", "hangs", "unconfirmed"}) {
            std::uint64_t id = 0;
            for (const fs::path& path : saved(kind)) {
                EXPECT_EQ(number_in_name(path.filename().native(), "id"), id++) << path;
                EXPECT_NE(now[path] = read_text(path), "") << path;
            }
        }
        EXPECT_TRUE(std::ranges::includes(now, before));
        return now;
    }

    void check_whole() const {
        EXPECT_EQ(stat("corpus_count"), saved("queue").size());
        for (const fs::path& crash : saved("crashes"))
            EXPECT_TRUE(recorded_verdict(crash)) << crash;
        EXPECT_THAT(read_text(instance_ / "plot_data"),
                    MatchesRegex("#[^\n]*\n(([^,\n]+, ){12}[0-9]+\n)+"));
    }

    const fs::path instance_ = folder_ / "out/default";
};

TEST_F(Resume, TwoHundredKillsLoseNoInputAndLeaveNoProcess) {
    copy_seeds("tagfile");
    std::mt19937 random(1);
    std::size_t inputs = 0;
    // A campaign on this program soon finds all, so it starts anew now and then.
    for (int campaign = 0; campaign < 10; ++campaign) {
        fs::remove_all(folder_ / "out");
        Files files;
        for (int kills = 0; kills < 20; ++kills) {
            Process engine(fuzz_command({"-s", std::to_string(random()), "-j2"}, tagfile_),
                           folder_.path());
            std::this_thread::sleep_for(
                std::chrono::microseconds(random() % (kills % 4 == 3 ? 600'000 : 200'000)));
            const Finished finished = engine.end(SIGKILL);
            ASSERT_EQ(finished.status, 128 + SIGKILL) << finished.err;
            ASSERT_TRUE(no_process_is_left());
            files = check_kept(files);
        }
        const Finished finished = fuzz({"-E", "0"}, tagfile_);
        ASSERT_EQ(finished.status, 0) << finished.err;
        inputs += check_kept(files).size();
        check_whole();
    }
    EXPECT_GT(inputs, 100);
}

TEST_F(Resume, SigtermToEveryProcessAtOnceSavesAndExits) {
    copy_seeds("elf");
    Process engine(fuzz_command({}, {"readelf", "-a", "@@"}), folder_.path());
    ASSERT_TRUE(eventually([&] { return saved("queue").size() > 20; }));
    for (const pid_t pid : engine.descendants()) kill(pid, SIGTERM);
    const Finished finished = engine.end(SIGTERM);
    EXPECT_EQ(finished.status, 0) << finished.err;
    EXPECT_THAT(saved("unconfirmed"), IsEmpty());
    EXPECT_EQ(read_stats(folder_ / "out").at("activity"), "stopped");
    check_whole();
    EXPECT_TRUE(no_process_is_left());
}

/// `out` is a link into a small file system, in the mount namespace of a process that waits.
class OnASmallDisk : public Resume {
protected:
    void SetUp() override {
        fs::create_directory(folder_ / "disk");
        holder_.emplace(
            Words{"unshare", "-Urm", "sh", "-c",
                  "mount -t tmpfs -o size=16m none disk && touch ready && exec sleep 300"},
            folder_.path());
        eventually([&] { return holder_->has_ended() || fs::exists(folder_ / "ready"); });
        if (holder_->has_ended())
            GTEST_SKIP() << "no small disk can be mounted: " << holder_->errors();
        fs::create_symlink(fmt::format("/proc/{}/cwd/disk", holder_->pid()), folder_ / "out");
    }

    void fill() const { std::ofstream(filler_, std::ios::app) << std::string(16 << 20, 'x'); }

    std::optional<Process> holder_;
    const fs::path filler_ = folder_ / "out/filler";
};

TEST_F(OnASmallDisk, ACampaignWaitsWhileItIsFullAndThenGoesOn) {
    copy_seeds("elf");
    Process engine(fuzz_command({}, {"readelf", "-a", "@@"}), folder_.path());
    ASSERT_TRUE(eventually([&] { return saved("queue").size() > 10; }));
    fill();
    ASSERT_TRUE(
        eventually([&] { return engine.errors().find("disk is full") != std::string::npos; }));
    const Files files = check_kept({});

    fs::remove(filler_);
    EXPECT_TRUE(eventually([&] { return saved("queue").size() > files.size() + 10; }));
    EXPECT_EQ(engine.end(SIGTERM).status, 0);
    EXPECT_GT(check_kept(files).size(), files.size());
    check_whole();
    holder_.reset();
    EXPECT_TRUE(no_process_is_left());
}

TEST_F(OnASmallDisk, ACrashThatItNeverHasRoomForIsSavedElsewhere) {
    seed("a", "fine");
    fs::create_directory(folder_ / "spare");
    Words command = fuzz_command({"-F", "more"}, {test_program("locks")});
    command.insert(command.begin(), {"env", "TMPDIR=" + folder_ / "spare"});
    Process engine(command, folder_.path());
    // By then it has found all that it can.
    ASSERT_TRUE(eventually([&] { return read_stats(folder_ / "out")["run_time"] >= "5"; }));
    fill();
    folder_.write("more/crash", "the wrong key");
    ASSERT_TRUE(
        eventually([&] { return engine.errors().find("disk is full") != std::string::npos; }));
    std::this_thread::sleep_for(std::chrono::seconds(3));

    const Finished finished = engine.end(SIGTERM);
    EXPECT_EQ(finished.status, 2);
    EXPECT_THAT(finished.err, HasSubstr("Free some space and run the command again"));
    const std::vector<InputFile> rescued = list_inputs(folder_ / "spare");
    ASSERT_EQ(rescued.size(), 1) << finished.err;
    EXPECT_EQ(read_text(rescued[0].path), "the wrong key");
}

TEST_F(Resume, TornFilesAreMendedAndTheCountersCarryOn) {
    seed("a", "crash");
    seed("b", "fine");
    ASSERT_EQ(fuzz({"-E", "300"}, {puppet_}).status, 0);
    const Files files = check_kept({});
    const double runs = stat("execs_done");
    std::ofstream(instance_ / "plot_data", std::ios::app) << "7, 0, 1";
    for (const char* name : {"fuzzer_stats", "campaign.json", "records/crashes-000000.record"})
        fs::resize_file(instance_ / name, fs::file_size(instance_ / name) / 10);

    const Finished finished = fuzz({"-E", "0"}, {puppet_});
    ASSERT_EQ(finished.status, 0) << finished.err;
    EXPECT_THAT(finished.err, HasSubstr("campaign.json is not whole"));
    EXPECT_EQ(check_kept(files), files);
    check_whole();
    EXPECT_GT(stat("execs_done"), runs);
    EXPECT_EQ(fuzz({"-i", "-", "-E", "0"}, {}).status, 0);
}

TEST_F(Resume, LearnedTokensAndCountersCarryOn) {
    seed("start", std::string(64, '.'));
    const Words strings{test_program("strings")};
    ASSERT_EQ(fuzz({"-E", "20000"}, strings).status, 0);
    const std::string learned = read_text(instance_ / "tokens.dict");
    const auto before = read_stats(folder_ / "out");
    ASSERT_GT(std::ranges::count(learned, '\n'), 1);
    ASSERT_GT(stat("total_crashes"), 0);

    ASSERT_EQ(fuzz({"-i", "-", "-E", "0"}, {}).status, 0);
    EXPECT_EQ(read_text(instance_ / "tokens.dict"), learned);
    for (const char* key :
         {"total_crashes", "last_find", "last_crash", "max_depth", "corpus_found", "edges_found"})
        EXPECT_EQ(read_stats(folder_ / "out").at(key), before.at(key)) << key;
}

TEST_F(Resume, TokensOfFormatOneAreUsed) {
    folder_.write("out/default/tokens.dict", read_text(source_path("tests/formats/tokens-1.dict")));
    seed("a", "x");
    const Finished finished = fuzz({"-E", "1000000", "--stop-on-crash"}, {test_program("locks")});
    EXPECT_THAT(contents("crashes"), Contains(HasSubstr("the wrong key"))) << finished.err;
}

TEST_F(Resume, ARebuiltTargetKeepsTheInputsAndGetsItsOwnCoverage) {
    copy_seeds("tagfile");
    const auto build_and_fuzz = [&](const std::string& level, const Words& options) {
        ASSERT_EQ(
            run({"cc", level, "-s", source_path("harnesses/tagfile.c"), "-o", folder_ / "program"})
                .status,
            0);
        ASSERT_EQ(fuzz(options, {"./program", "@@"}).status, 0);
    };
    build_and_fuzz("-O2", {"-E", "2000"});
    const Files files = check_kept({});
    const double edges = stat("edges_found");
    const std::size_t crashes = saved("crashes").size();
    build_and_fuzz("-O0", {"-E", "0"});
    // Other code for a stripped program's bug may not be known again, and is then saved once more.
    EXPECT_LE(check_kept(files).size(), files.size() + crashes);
    EXPECT_NE(stat("edges_found"), edges);
    const double resumed_edges = stat("edges_found");
    ASSERT_EQ(
        fuzz({"-i", "out/default/queue", "-o", "fresh", "-E", "0"}, {"./program", "@@"}).status, 0);
    EXPECT_EQ(std::stod(read_stats(folder_ / "fresh").at("edges_found")), resumed_edges);
}

}  // namespace
}  // namespace branchfuzz::testing
