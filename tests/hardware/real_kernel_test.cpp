/// The native half on the real kernel, with a software event in place of PT, and no translator.
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/resource.h>

#include <thread>

#include "tests/support/tracing.h"
#include "tracer/base/cores.h"
#include "tracer/base/error.h"
#include "tracer/sources/hardware/trace_event.h"

namespace branchfuzz::testing {
namespace {

using Kind = perf::KernelRecord::Kind;
using ::testing::Contains;
using ::testing::HasSubstr;

class RealKernel : public ::testing::Test {
protected:
    struct Seen {
        std::size_t execs = 0;
        std::size_t threads = 0;
        std::size_t processes = 0;
        Words files;
    };

    void SetUp() override { start(Mode::fork); }

    void start(Mode mode) {
        TargetSpec spec = spec_for({test_program("family")}, mode);
        if (mode == Mode::persistent) {
            spec.command = {test_program("libfamily_harness.so")};
            spec.feed = &Feed::harness();
        }
        process_ = std::make_unique<TargetProcess>(spec, abi::Execution::native, Placement{});
        process_->trace_by_hardware([&](pid_t warden) {
            event_ = std::make_unique<TraceEvent>(
                PerfSystem::current(),
                Pmu{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY},
                TraceEvent::Request{warden, process_->core()});
        });
        try {
            process_->start([] {}, [] {});
        } catch (const Error& error) {
            GTEST_SKIP() << error.what();
        }
    }

    Seen drain() {
        Seen seen;
        event_->drain([&](const perf::KernelRecord& record, std::array<ByteView, 2> /*trace*/) {
            if (record.kind == Kind::exec) ++seen.execs;
            if (record.kind == Kind::fork)
                ++(record.pid == record.parent ? seen.threads : seen.processes);
            if (record.kind == Kind::code) seen.files.emplace_back(record.path);
        });
        return seen;
    }

    Seen run(std::string_view way) {
        const ByteView input = as_bytes(way);
        EXPECT_EQ(describe(process_->run({&input, 1}, std::chrono::seconds(60), [] {})),
                  "exited with status 0");
        return drain();
    }

    std::unique_ptr<TraceEvent> event_;
    std::unique_ptr<TargetProcess> process_;
};

TEST_F(RealKernel, TheEventStartsWithTheProgramAndFollowsItsForks) {
    const Seen start_up = drain();
    EXPECT_TRUE(process_->forks());
    EXPECT_EQ(start_up.execs, 1U);
    EXPECT_THAT(start_up.files, Contains(test_program("family")));
    EXPECT_THAT(start_up.files, Contains(HasSubstr("libc.so")));
    EXPECT_THAT(start_up.files, ::testing::Not(Contains(HasSubstr("warden"))));

    // Enough to go round the ring of records.
    for (int i = 0; i < 400; ++i) {
        const Seen seen = run("nothing");
        ASSERT_EQ(seen.processes, 1U);
        ASSERT_EQ(seen.execs + seen.files.size(), 0U);
    }
    EXPECT_FALSE(event_->has_filled());
}

TEST_F(RealKernel, ThreadsChildrenAndLateLibrariesAreFollowed) {
    drain();
    EXPECT_EQ(run("thread").threads, 1U);
    EXPECT_EQ(run("fork").processes, 2U);
    EXPECT_THAT(run("exec").files, Contains(HasSubstr("/true")));
    EXPECT_THAT(run("dlopen").files, Contains(HasSubstr("libz.so")));
    EXPECT_FALSE(process_->channel().control.threads_mixed);
}

/// BRANCHFUZZ_COMMANDS is how many times the target is started in each mode.
TEST_F(RealKernel, EveryRunIsTracedInEveryModeAndAfterEveryStart) {
    const char* const wanted = std::getenv("BRANCHFUZZ_COMMANDS");
    for (const Mode mode : {Mode::fork, Mode::exec, Mode::snapshot, Mode::persistent}) {
        for (int left = wanted != nullptr ? std::stoi(wanted) : 10; left > 0; --left) {
            start(mode);
            ASSERT_EQ(process_->mode(), mode);
            // An event that is off gives no records either.
            for (int i = 0; i < 6; ++i) {
                SCOPED_TRACE(fmt::format("{}, round {}", name_of(mode), i));
                drain();
                ASSERT_EQ(run("thread").threads, mode == Mode::snapshot ? 0U : 1U);
                ASSERT_THAT(run("dlopen").files, Contains(HasSubstr("libz.so")));
                ASSERT_THAT(run("exec").files, Contains(HasSubstr("/true")));
            }
            ASSERT_FALSE(process_->channel().control.threads_mixed);
        }
    }
}

TEST_F(RealKernel, AVisitToItsCoreTakesAnyTaskOffIt) {
    cpu_set_t before{};
    cpu_set_t after{};
    sched_getaffinity(0, sizeof before, &before);
    if (CPU_COUNT(&before) < 2) GTEST_SKIP() << "needs two cores";
    std::atomic<long> switches = -1;
    const std::jthread busy([&](const std::stop_token& stop) {
        pin_thread(process_->core());
        for (rusage usage{}; !stop.stop_requested(); switches = usage.ru_nivcsw)
            getrusage(RUSAGE_THREAD, &usage);
    });
    ASSERT_TRUE(eventually([&] { return switches >= 0; }));
    const long at_first = switches;
    for (int i = 0; i < 20; ++i) {
        cpu_set_t elsewhere = before;
        CPU_CLR(process_->core(), &elsewhere);
        sched_setaffinity(0, sizeof elsewhere, &elsewhere);
        PerfSystem::current().visit_core(process_->core());
        sched_getaffinity(0, sizeof after, &after);
        ASSERT_TRUE(CPU_EQUAL(&elsewhere, &after));
    }
    sched_setaffinity(0, sizeof before, &before);
    EXPECT_TRUE(eventually([&] { return switches > at_first; }));
}

TEST_F(RealKernel, ARingOfRecordsThatNobodyDrainsIsSeenToFill) {
    const ByteView input = as_bytes("exec");
    for (int i = 0; i < 100; ++i) process_->run({&input, 1}, std::chrono::seconds(60), [] {});
    drain();
    EXPECT_TRUE(event_->has_filled());
}

TEST_F(RealKernel, TheSupervisorNotesSignals) {
    run("signal");
    const abi::TraceRing& ring = process_->channel().trace;
    ASSERT_EQ(ring.sideband_head, 1U);
    EXPECT_EQ(ring.sideband[0].id, SIGUSR1);
}

}  // namespace
}  // namespace branchfuzz::testing
