/// Random system calls on descriptors give the same results after a snapshot as on Linux itself.
///
/// BRANCHFUZZ_SEEDS=N tries more seeds than the few that CI has time for.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>
#include <sstream>

#include "tests/support/tracing.h"

namespace branchfuzz::testing {
namespace {

constexpr int kInputs = 4;

int seed_count() {
    const char* wanted = std::getenv("BRANCHFUZZ_SEEDS");
    return wanted != nullptr ? std::stoi(wanted) : 6;
}

Words lines_in(const std::string& text) {
    Words lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    return lines;
}

/// Empty if the logs are equal; else the calls that led to the first difference, and both sides.
std::string first_difference(const std::string& native, const std::string& ours) {
    constexpr long kContext = 25;
    const Words expected = lines_in(native);
    const Words actual = lines_in(ours);
    const auto [left, right] = std::ranges::mismatch(expected, actual);
    if (left == expected.end() && right == actual.end()) return {};
    const long line = left - expected.begin();
    return fmt::format("{}\nline {}, Linux: {}\nline {}, ours:  {}",
                       fmt::join(left - std::min(line, kContext), left, "\n"), line + 1,
                       left == expected.end() ? "nothing" : *left, line + 1,
                       right == actual.end() ? "nothing" : *right);
}

/// The parameter is the features of random_calls, with `_` between them.
class RandomCalls : public ::testing::TestWithParam<std::string> {
protected:
    static Words command_for(int seed, const std::string& input) {
        return {test_program("random_calls"), GetParam(), std::to_string(seed), input};
    }

    static std::string native_log(int seed, int input) {
        const TempFolder folder("/dev/shm");
        const Finished finished =
            run(command_for(seed, folder.write("input", std::to_string(input))), folder.path());
        EXPECT_EQ(finished.status, 0) << finished.err;
        return finished.out;
    }

    static void compare_runs(int seed) {
        Words expected;
        for (int input = 0; input < kInputs; ++input) expected.push_back(native_log(seed, input));
        ASSERT_EQ(std::set(expected.begin(), expected.end()).size(), kInputs);

        const TempFolder folder;
        TargetSpec spec = spec_for(command_for(seed, "@@"), Mode::snapshot);
        spec.stdout_file = folder / "log";
        ModuleSet modules;
        const auto tracer = make_local_tracer(LocalSource::soft, spec, modules);
        // Each input comes after two different ones, so what a run leaves behind shows.
        for (const int input : {0, 1, 2, 3, 1, 0, 3, 2}) {
            const std::string text = std::to_string(input);
            SCOPED_TRACE(fmt::format("echo -n {} >input; {}", text,
                                     fmt::join(command_for(seed, "input"), " ")));
            const Outcome ended =
                run_for_outcome(*tracer, as_bytes(text), std::chrono::seconds(10));
            ASSERT_EQ(describe(ended), "exited with status 0");
            const std::string difference =
                first_difference(expected[input], read_text(spec.stdout_file));
            ASSERT_TRUE(difference.empty()) << difference;
            fs::resize_file(spec.stdout_file, 0);
        }
        ASSERT_EQ(tracer->describe().mode, Mode::snapshot) << tracer->describe().mode_reason;
    }
};

TEST_P(RandomCalls, GiveWhatLinuxGives) {
    for (int seed = 1; seed <= seed_count(); ++seed) ASSERT_NO_FATAL_FAILURE(compare_runs(seed));
}

// The narrow mixes come first, since they tell which kind of descriptor is at fault.
INSTANTIATE_TEST_SUITE_P(Of, RandomCalls,
                         ::testing::Values("pipe", "stream", "datagram", "seqpacket", "eventfd",
                                           "timerfd", "signalfd", "file_memfd",
                                           "pipe_eventfd_epoll", "pipe_eventfd_epoll_edge",
                                           "stream_datagram_seqpacket_epoll_edge",
                                           "timerfd_signalfd_epoll_edge", "eventfd_epoll_nested",
                                           "all"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace branchfuzz::testing
