/// The status screen, and the verb `status`.
#include <fcntl.h>
#include <sys/ioctl.h>

#include <nlohmann/json.hpp>

#include "engine/status/advice.h"
#include "engine/status/screen.h"
#include "tests/campaigns/fixture.h"
#include "tests/support/property.h"
#include "tracer/base/text.h"

namespace branchfuzz::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Json = nlohmann::json;

Stats healthy_stats() {
    return {.totals = {.run_time = 600, .execs_done = 1'000'000, .last_find = 990},
            .last_update = 1000,
            .corpus_found = 10,
            .edges_found = 1000,
            .workers = 1,
            .tracer = "soft",
            .mode = "snapshot"};
}

/// All that can be wrong is.
InstanceStatus troubled_instance(const std::string& name) {
    InstanceStatus status{.folder = name, .is_running = true, .stats = healthy_stats()};
    status.stats.banner = name;
    status.stats.tracer_reason = "this is an AMD CPU, and only Intel's have Intel PT";
    status.stats.mode_reason = "each run starts a thread, and a snapshot cannot take that back";
    status.stats.unstable_edges = status.stats.saved_unconfirmed = 500;
    status.stats.totals.lost_traces = status.stats.totals.total_timeouts = 500'000;
    for (std::uint64_t second = 0; second < 600; ++second)
        status.history.add({second, second, second});
    status.crashes.assign(30, SavedCrash::at("id:000001,sig:11,at:a.so+0x10", "null write"));
    return status;
}

TEST(Advice, IsGivenOnlyWhenSomethingIsWrong) {
    Stats stats = healthy_stats();
    EXPECT_THAT(advice_for(stats), IsEmpty());
    stats.unstable_edges = 200;
    stats.totals.lost_traces = 50'000;
    EXPECT_THAT(advice_for(stats),
                ElementsAre(HasSubstr("traces are lost"), HasSubstr("edges vary")));
}

TEST(Advice, WaitsForTheRunsOfAProgramThatIsSlowToStart) {
    Stats stats = healthy_stats();
    stats.totals = {.run_time = 10, .execs_done = 200};
    stats.corpus_found = 0;
    stats.recent_execs_per_sec = 100;
    EXPECT_THAT(advice_for(stats), IsEmpty());
    stats.totals.execs_done = 5000;
    EXPECT_THAT(advice_for(stats), ElementsAre(HasSubstr("No mutant has found")));
}

TEST(Screen, ShowsEveryPartIn80By24) {
    std::string text;
    for (const std::string& line : draw_screen(troubled_instance("a"), {"a message"}, {}))
        text += line + '\n';
    for (const char* part :
         {"soft (software), because this is an AMD", "snapshot, because", "runs/s", "corpus",
          "stability   50.0%", "lost trace  500,000", "coverage: 1,000 edges", "###",
          "30 crash groups", "SIGSEGV null write", "a.so+0x10", "advice  Over 1%"})
        EXPECT_THAT(text, HasSubstr(part));
}

TEST(Screen, CountsMemoryErrorsApartFromCrashGroups) {
    InstanceStatus status{.stats = healthy_stats()};
    status.crashes = {SavedCrash::at("crashes/id:000000,sig:11", "null write"),
                      SavedCrash::at("memory-errors/id:000000,sig:00", "heap overflow")};
    EXPECT_THAT(draw_screen(status, {}, {}),
                AllOf(::testing::Contains(HasSubstr("1 crash group and 1 memory error")),
                      ::testing::Contains(HasSubstr("memory  heap overflow"))));
}

RC_GTEST_PROP(Screen, FitsAnySizeAndKeepsNamesAsText, (const std::string& name)) {
    const ScreenFormat format{any_between<std::size_t>(1, 200), any_between<std::size_t>(1, 60)};
    const std::vector<std::string> lines =
        draw_screen(troubled_instance(name), {name, "\x1b[2J"}, format);
    RC_ASSERT(lines.size() <= format.rows);
    for (const std::string& line : lines)
        RC_ASSERT(line.size() < format.columns && line == printable(line));
}

class OnATerminal : public CommandLine {
protected:
    OnATerminal() {
        unlockpt(terminal_.get());
        resize(80, 24);
        seed("a", "fine");
        seed("b", "crash");
    }

    void resize(unsigned short columns, unsigned short rows) const {
        const winsize size{rows, columns};
        ioctl(terminal_.get(), TIOCSWINSZ, &size);
    }

    [[nodiscard]] Words command(const std::string& variable) const {
        Words words = fuzz_command({}, {puppet_});
        words.insert(words.begin(),
                     {"sh", "-c", R"(exec env -u NO_COLOR TERM=xterm LC_ALL=C "$@" 2>"$0")",
                      ptsname(terminal_.get()), variable});
        return words;
    }

    /// Reads until `text` has come.
    bool shows(const std::string& text) {
        return eventually([&] {
            std::array<char, 4096> chunk{};
            for (ssize_t got = 0; (got = read(terminal_.get(), chunk.data(), chunk.size())) > 0;)
                output_.append(chunk.data(), got);
            return output_.find(text) != std::string::npos;
        });
    }

    Descriptor terminal_{posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)};
    std::string output_;
};

TEST_F(OnATerminal, TheScreenFollowsAResizeAndLeavesTheLogBehind) {
    Process engine(command("NO_COLOR=1"), folder_.path());
    ASSERT_TRUE(shows("SIGSEGV null write")) << output_;
    const std::string long_rule(120, '-');
    EXPECT_THAT(output_, Not(HasSubstr(long_rule)));
    resize(160, 40);
    EXPECT_TRUE(shows(long_rule));
    EXPECT_EQ(engine.end(SIGINT).status, 0);
    ASSERT_TRUE(shows("% stable"));
    EXPECT_THAT(output_, Not(HasSubstr("\x1b[m")));
    EXPECT_THAT(output_.substr(output_.rfind("\x1b[?1049l")),
                HasSubstr("crash: SIGSEGV at puppet+"));
}

TEST_F(OnATerminal, ItHasColourByDefault) {
    const Process engine(command("NO_COLOR="), folder_.path());
    EXPECT_TRUE(shows("\x1b[31mSIGSEGV")) << output_;
}

TEST_F(OnATerminal, ADumbOneGetsLogLines) {
    const Process engine(command("TERM=dumb"), folder_.path());
    EXPECT_TRUE(shows("% stable"));
    EXPECT_THAT(output_, Not(HasSubstr("\x1b")));
}

class Status : public CommandLine {
protected:
    std::string status(const std::string& format, const std::string& campaign = "out") {
        const Finished finished =
            run(branchfuzz_command({"status", campaign, "--format", format}), folder_.path());
        EXPECT_EQ(finished.status, 0) << finished.err;
        return finished.out;
    }
};

TEST_F(Status, SumsInstancesAndCountsAGroupOnce) {
    seed("a", "fine");
    seed("b", "crash");
    ASSERT_EQ(fuzz({"-S", "ended", "-E", "0"}, {puppet_}).status, 0);
    Process engine(fuzz_command({}, {puppet_}), folder_.path());
    ASSERT_TRUE(eventually(
        [&] { return !read_stats(folder_ / "out").empty() && !saved("crashes").empty(); }));
    EXPECT_EQ(Json::parse(status("json"))["totals"]["running"], 1);
    engine.end(SIGKILL);

    const Json json = Json::parse(status("json"));
    EXPECT_EQ(json["totals"]["running"], 0);
    EXPECT_EQ(
        json["totals"]["runs"],
        stat("execs_done") + std::stod(read_stats(folder_ / "out", "ended").at("execs_done")));
    EXPECT_EQ(json["totals"]["crashes"], saved("crashes").size() + 1);
    EXPECT_EQ(json["crash_groups"].size(), saved("crashes").size());
    EXPECT_EQ(json["crash_groups"][0]["verdict"], "null write");
    EXPECT_THAT(status("text", "out/ended"), HasSubstr("0 of 1"));
}

TEST_F(Status, NamesAHarnessOnceAndNoVariable) {
    seed("a", "fine");
    fs::copy(test_program("libstateful_harness.so"), folder_ / "harness.so");
    ASSERT_EQ(fuzz({"-E", "0", "--env", "KEY=secret", "--harness", "./harness.so"}, {}).status, 0);
    EXPECT_EQ(Json::parse(status("json"))["instances"][0]["program"], "--harness ./harness.so");
    EXPECT_THAT(status("html"), Not(HasSubstr("secret")));
}

TEST_F(Status, ACampaignOfFormatOneGivesEveryValueOfTheSample) {
    fs::copy(source_path("tests/formats/campaign-1"), folder_ / "out", fs::copy_options::recursive);
    const Json now = Json::parse(status("json")).flatten();
    const Json sample =
        Json::parse(read_text(source_path("tests/formats/status-1.json"))).flatten();
    for (const auto& [key, value] : sample.items()) EXPECT_EQ(now.at(key), value) << key;
}

TEST_F(Status, NamesStayTextInEveryFormatAndThePageIsValid) {
    const std::string name = "<script>\"\x1b[2J\xff";
    fs::create_directory(folder_ / "out");
    fs::copy(source_path("tests/formats/campaign-1/default"), folder_ / ("out/" + name),
             fs::copy_options::recursive);
    folder_.write("out/broken/queue/.keep", "");
    folder_.write("out/broken/fuzzer_stats",
                  "execs_done : many\nrun_time : 18446744073709551615\n");
    folder_.write("out/broken/plot_data", std::string(5000, '1') + "\n1, 2\n");

    EXPECT_THAT(status("text"), HasSubstr(R"(<script>"\x1b[2J\xff)"));
    EXPECT_EQ(Json::parse(status("json"))["instances"].size(), 2);
    const std::string page = status("html");
    EXPECT_THAT(page, Not(HasSubstr("<script")));
    EXPECT_THAT(page, HasSubstr("<polyline"));
    const Finished tidied = run({"tidy", "-quiet", "-errors", folder_.write("page.html", page)});
    EXPECT_EQ(tidied.status, 0) << tidied.err;
}

}  // namespace
}  // namespace branchfuzz::testing
