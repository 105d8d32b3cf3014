/// Whole campaigns on real applications, against spawning the untouched program for each input.
#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <climits>
#include <random>

#include "engine/store/input_files.h"
#include "tests/bench/applications.h"
#include "tests/bench/bench.h"
#include "tracer/base/spawn.h"

namespace branchfuzz::testing {
namespace {

struct NativeTimes {
    int runs = 0;
    double seconds = 0;
    /// The part of those from the first opening of the input to the exit.
    double seconds_after_opening = 0;
};

/// Runs the untouched program, which nothing stops or traces: inotify tells when it opens its
/// input.
class NativeRunner {
public:
    explicit NativeRunner(Words command)
        : command_(std::move(command)), program_(spec_for(command_).program()) {
        std::ranges::replace(command_, std::string("@@"), folder_ / "input");
    }

    /// Adds a run to `times`, unless it takes so long that it has to be ended.
    void measure(const fs::path& input, NativeTimes& times) const {
        constexpr int kMostMilliseconds = 5000;
        const std::string path = folder_.write("input", read_text(input));
        const int watch = inotify_add_watch(openings_.get(), path.c_str(), IN_OPEN | IN_ONESHOT);
        if (watch < 0) throw Error("cannot watch {}: {}.", path, errno_text());

        pid_t child = 0;
        Descriptor ending;
        const double before = seconds_of([&] {
            child = spawn(program_, command_, std::array{null_.get(), null_.get(), null_.get()},
                          environment_);
            ending = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, child, 0)));
            std::array<pollfd, 2> either{{{ending.get(), POLLIN}, {openings_.get(), POLLIN}}};
            poll(either.data(), either.size(), kMostMilliseconds);
        });
        pollfd exit{ending.get(), POLLIN};
        const double after = seconds_of([&] { poll(&exit, 1, kMostMilliseconds); });
        kill(-child, SIGKILL);
        waitpid(child, nullptr, 0);

        inotify_rm_watch(openings_.get(), watch);
        std::array<char, PATH_MAX> events{};
        while (read(openings_.get(), events.data(), events.size()) > 0) {
        }
        if (exit.revents == 0) return;
        ++times.runs;
        times.seconds += before + after;
        times.seconds_after_opening += after;
    }

private:
    TempFolder folder_{"/dev/shm"};
    Words command_;
    fs::path program_;
    Environment environment_ = whole_environment();
    Descriptor null_{open("/dev/null", O_RDWR | O_CLOEXEC)};
    Descriptor openings_{inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
};

NativeTimes spawn_for(double seconds, const Application& application, const fs::path& campaign) {
    std::vector<InputFile> queue = list_inputs(campaign);
    // A slow program gets through only a part of the queue.
    std::ranges::shuffle(queue, std::mt19937(1));
    const NativeRunner runner(application.command);
    NativeTimes warming;
    runner.measure(application.seed, warming);
    NativeTimes times;
    double spent = 0;
    for (std::size_t i = 0; spent < seconds && !queue.empty(); ++i)
        spent += seconds_of([&] { runner.measure(queue[i % queue.size()].path, times); });
    if (times.runs == 0) throw Error("no input of the queue ends on the untouched program.");
    return times;
}

/// Prints the application's row, and returns its ratio to spawning.
double compare_with_spawning(const Application& application, int seconds) {
    const TempFolder out("/dev/shm");
    // The campaign's own figure would leave out some of its start-up.
    const double elapsed = seconds_of([&] {
        run_or_throw(branchfuzz_command({"fuzz", "-j1", "-i", application.seed, "-o", out.path(),
                                         "-V", std::to_string(seconds)},
                                        application.command));
    });
    auto stats = read_stats(out.path());
    if (stats.empty()) throw Error("its campaign had not begun after {} s.", seconds);
    const double ours = std::stod(stats.at("execs_done")) / elapsed;
    const NativeTimes native = spawn_for(std::min(3, seconds), application, out.path());
    const double spawning = native.runs / native.seconds;
    const double limit = native.runs / native.seconds_after_opening;
    fmt::print("  {:<13} {:>8.1f} {:>8.1f} {:>7.2f} {:>8.0f} {:>7.2f} {:>9} {:>7}  {}\n",
               application.name, ours, spawning, ours / spawning, limit, ours / limit,
               stats["stability"], stats["saved_crashes"], stats["target_mode"]);
    return ours / spawning;
}

}  // namespace

void bench_applications() {
    const int seconds = campaign_seconds(20);
    const TempFolder folder;
    const std::vector<Application> applications = prepare_applications(folder);
    fmt::print("applications: runs a second in campaigns of {} s\n", seconds);
    fmt::print("  {:<13} {:>8} {:>8} {:>7} {:>8} {:>7} {:>9} {:>7}  {}\n", "", "ours", "spawning",
               "ratio", "limit", "ratio", "stability", "crashes", "mode");

    std::vector<double> ratios;
    int failures = 0;
    for (const Application& application : applications) {
        try {
            const double ratio = compare_with_spawning(application, seconds);
            if (!application.executes_helper) ratios.push_back(ratio);
        } catch (const Error& error) {
            fmt::print("  {:<13} {}\n", application.name, error.what());
            ++failures;
        }
    }
    if (!ratios.empty()) {
        fmt::print("  {} that execute no helper: geometric mean {:.2f} times, least {:.2f}\n",
                   ratios.size(), geometric_mean(ratios), std::ranges::min(ratios));
    }
    if (failures > 0) throw Error("{} of the applications could not be measured.", failures);
}

}  // namespace branchfuzz::testing
