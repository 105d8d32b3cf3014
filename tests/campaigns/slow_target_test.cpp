/// Campaigns on made targets that are slow to run, or to start.
#include "tests/campaigns/made_target.h"
#include "tracer/base/interrupt.h"

namespace branchfuzz::testing {
namespace {

using namespace std::chrono_literals;

class SlowTarget : public MadeTarget {
protected:
    static constexpr Duration kStartTime = 510ms;

    SlowTarget() {
        options_.stop_on_crash = true;
        options_.time_limit = 100s;
        native_ = [&](std::string_view, Schedule) { return ending(); };
        traced_ = [&](std::string_view, Schedule) {
            std::this_thread::sleep_for(1ms);
            ++runs_;
            return ending();
        };
    }

    /// A crash, which ends the campaign, once the test has seen enough.
    [[nodiscard]] MadeRun ending() const {
        if (!is_done_) return {{}, {0}};
        return {{.kind = Outcome::Kind::crashed, .crash = {.signal = SIGSEGV}}, {1}};
    }

    /// Whether the worker goes on while the caller does not.
    bool worker_goes_on() {
        return eventually([&, before = runs_.load()] { return runs_ > before + 100; });
    }

    std::atomic<std::uint64_t> runs_{0};
    std::atomic<bool> is_done_{false};
};

TEST_F(SlowTarget, AFindIsInTheQueueBeforeItsBatchHasRun) {
    constexpr std::uint64_t kRunsBeforeLook = 20;
    bool has_found = false;
    compares_ = [](std::string_view, Schedule) { return MadeRun{}; };
    traced_ = [&](std::string_view input, Schedule) {
        if (++runs_ == kRunsBeforeLook) {
            has_found = eventually([&] { return saved("queue").size() > 1; });
            is_done_ = true;
        }
        MadeRun made = ending();
        made.outcome.duration = 200ms;
        made.edges.push_back(std::hash<std::string_view>()(input) % MadeTracer::kEdges);
        return made;
    };
    fuzz();
    EXPECT_TRUE(has_found);
}

TEST_F(MadeTarget, StartUpsThatDifferDoNotCostTheSnapshot) {
    options_.run_limit = 100;
    // Edge 1 is the run's own, and the start-up takes the others too.
    traced_ = [](std::string_view, Schedule) { return MadeRun{{}, {0, 1}, {0, 2}}; };
    fresh_ = [](std::string_view, Schedule) { return MadeRun{{}, {0, 1}, {0, 0, 3}}; };
    fuzz(Mode::snapshot);
    EXPECT_THAT(stat("target_mode"), ::testing::EndsWith("snapshot"));

    fresh_ = [](std::string_view, Schedule) { return MadeRun{{}, {0, 1, 1}, {0, 2}}; };
    fuzz(Mode::snapshot);
    EXPECT_THAT(stat("target_mode"), ::testing::EndsWith("fork"));
}

TEST_F(SlowTarget, AShortCampaignStartsItOnlyOnce) {
    std::atomic<int> other_runs = 0;
    fresh_ = compares_ = [&](std::string_view, Schedule) {
        ++other_runs;
        return ending();
    };
    options_.time_limit = 3s;
    EXPECT_GT(fuzz(Mode::snapshot, kStartTime).runs, 0U);
    EXPECT_EQ(other_runs, 0);
}

TEST_F(SlowTarget, ACrashThatKeepsComingIsNotExaminedEachTime) {
    native_ = [](std::string_view, Schedule) {
        std::this_thread::sleep_for(50ms);
        return MadeRun{};
    };
    traced_ = [](std::string_view input, Schedule) {
        if (input.starts_with('a')) return MadeRun{{}, {0}};
        const auto edge = static_cast<std::uint8_t>(input.front());
        return MadeRun{{.kind = Outcome::Kind::crashed, .crash = {.signal = SIGSEGV}}, {edge}};
    };
    options_.time_limit = 3s;
    fuzz(Mode::fork, kStartTime);
    EXPECT_EQ(saved("unconfirmed").size(), 1U);
    EXPECT_GT(std::stoi(stat("total_crashes")), 100);
}

TEST_F(SlowTarget, FurtherStartsDoNotHoldUpTheWorker) {
    std::atomic<int> compare_runs = 0;
    std::atomic<int> fresh_runs = 0;
    compares_ = [&](std::string_view, Schedule) {
        const bool is_start = compare_runs++ == 0;
        EXPECT_TRUE(!is_start || (runs_ > 100 && worker_goes_on()));
        return MadeRun{};
    };
    fresh_ = [&](std::string_view, Schedule) {
        EXPECT_TRUE(worker_goes_on());
        ++fresh_runs;
        return MadeRun{{}, {2}};
    };
    const std::jthread ender([&] {
        eventually([&] { return read_stats(folder_ / "out")["target_mode"].ends_with("fork"); });
        is_done_ = true;
    });
    fuzz(Mode::snapshot, kStartTime);
    EXPECT_GT(compare_runs, 1) << "nothing was solved";
    EXPECT_GT(fresh_runs, 0);
    EXPECT_THAT(stat("target_mode"), ::testing::EndsWith("fork"));
}

TEST_F(SlowTarget, TheCampaignsEndInterruptsAStart) {
    bool was_interrupted = false;
    compares_ = [&](std::string_view, Schedule) -> MadeRun {
        is_done_ = true;
        was_interrupted = eventually(interrupt_requested);
        throw Interrupted();
    };
    fuzz(Mode::fork, kStartTime);
    EXPECT_TRUE(was_interrupted);
    EXPECT_FALSE(interrupt_requested());
}

TEST_F(SlowTarget, AFailureOfAFurtherStartEndsTheCampaign) {
    compares_ = [](std::string_view, Schedule) -> MadeRun { throw OwnFault("a failed check"); };
    EXPECT_THROW(fuzz(Mode::fork, kStartTime), OwnFault);
}

}  // namespace
}  // namespace branchfuzz::testing
