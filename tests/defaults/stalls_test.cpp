/// A campaign ends when it is told to, whatever stands still.
#include <fcntl.h>
#include <sys/stat.h>

#include <fstream>

#include "tests/defaults/fixture.h"

namespace branchfuzz::testing {
namespace {

class Stalls : public Defaults {
protected:
    Stalls() { seed("a", "a"); }

    static void expect_end(Process& engine) {
        ASSERT_TRUE(eventually([&] { return engine.has_ended(); }));
        EXPECT_EQ(engine.wait().status, 0);
    }
    [[nodiscard]] bool is_fuzzing() const {
        return eventually([&] { return !saved("queue").empty(); });
    }
};

TEST_F(Stalls, NotOnAStandardErrorThatNobodyReads) {
    ASSERT_EQ(mkfifo((folder_ / "pipe").c_str(), 0600), 0);
    const Descriptor pipe(open((folder_ / "pipe").c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
    while (write(pipe.get(), "x", 1) == 1) {
    }
    const auto blocked = [&](const Words& options) {
        Words command = fuzz_command(options, {hazards_, "status"});
        command.insert(command.begin(), {"sh", "-c", R"(exec "$@" 2>pipe)", "sh"});
        return command;
    };
    Process endless(blocked({}), folder_.path());
    ASSERT_TRUE(is_fuzzing());
    kill(endless.pid(), SIGTERM);
    expect_end(endless);
    const double runs = stat("execs_done");
    Process limited(blocked({"-V", "1"}), folder_.path());
    expect_end(limited);
    EXPECT_GT(stat("execs_done"), runs);
}

TEST_F(Stalls, NotWhenItsRunsAndServersAreStopped) {
    Process engine(fuzz_command({"-V", "3"}, {hazards_, "status"}), folder_.path());
    ASSERT_TRUE(is_fuzzing());
    const auto program_of = [](pid_t process) {
        std::error_code ignored;
        return fs::read_symlink(fmt::format("/proc/{}/exe", process), ignored);
    };
    for (const pid_t process : engine.descendants()) {
        // A child of posix_spawn is a part of the engine until it has executed its program.
        if (program_of(process) != program_of(engine.pid())) kill(process, SIGSTOP);
    }
    expect_end(engine);
    EXPECT_THAT(contents("hangs"), IsEmpty());
}

TEST_F(Stalls, NotOnACrashThatTakesLongToTraceAndThatIsKept) {
    seed("x", "x");
    Process engine(
        fuzz_command({"-V", "3", "-t", "600000"}, {hazards_, "slow-crash", "2000000000"}),
        folder_.path());
    expect_end(engine);
    EXPECT_EQ(saved("crashes").size() + saved("unconfirmed").size(), 1U);
}

TEST_F(Stalls, NotOnALargeSeedWhichTakesUnderFiveTimesItsSizeInMemory) {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the sanitizer holds on to freed memory";
#endif
    constexpr std::size_t kSize = 64 << 20;
    fs::resize_file(folder_ / "in/a", kSize);
    Process engine(fuzz_command({"-G", "65M", "-E", "12", "-t", "20000"}, {hazards_, "status"}),
                   folder_.path());
    std::size_t most_kib = 0;
    ASSERT_TRUE(eventually([&] {
        std::ifstream status(fmt::format("/proc/{}/status", engine.pid()));
        for (std::string word; status >> word;) {
            if (word == "VmHWM:") status >> most_kib;
        }
        return engine.has_ended();
    }));
    EXPECT_EQ(engine.wait().status, 0);
    EXPECT_THAT(most_kib << 10, AllOf(::testing::Gt(kSize), ::testing::Lt(5 * kSize)));
}

}  // namespace
}  // namespace branchfuzz::testing
