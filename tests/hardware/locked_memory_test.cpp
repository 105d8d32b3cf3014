/// The real kernel's account of locked memory, with software events in place of PT.
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <list>

#include "tracer/abi/dummy_event.h"
#include "tracer/base/descriptor.h"
#include "tracer/base/error.h"
#include "tracer/sources/hardware/trace_event.h"

namespace branchfuzz::testing {
namespace {

/// A software event has no trace buffer. The ring of another takes its place, which Linux charges
/// in the same way, and with one page more.
class RingsForBuffers final : public PerfSystem {
public:
    void* map(int event, std::size_t size, std::size_t offset) override {
        if (offset == 0) return PerfSystem::map(event, size, 0);
        const Descriptor other(open_event(abi::dummy_event(), 0, -1));
        return PerfSystem::map(other.get(), size + abi::kPageSize, 0);
    }
};

/// Opens the events of 16 workers, each with the share that it would have among `workers`. Prints
/// how many there was room for, and ends the process.
[[noreturn]] void open_events_as_ordinary_user(std::size_t workers) {
    constexpr uid_t kNobody = 65534;
    const rlimit usual{8 << 20, 8 << 20};
    setrlimit(RLIMIT_MEMLOCK, &usual);
    if (geteuid() == 0 && setuid(kNobody) != 0) _exit(1);
    prctl(PR_SET_DUMPABLE, 1);
    RingsForBuffers system;
    const TraceEvent::Request request{
        .task = getpid(),
        .core = sched_getcpu(),
        .trace_size = 4 << 20,
        .most_locked = workers != 0 ? share_of_locked_memory(system, workers) : SIZE_MAX};
    std::list<TraceEvent> events;
    try {
        while (events.size() < events_of(16))
            events.emplace_back(
                system, Pmu{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY}, request);
        fmt::print(stderr, "all fit, the last with {} KiB", events.back().trace_size() >> 10);
    } catch (const Error& error) {
        fmt::print(stderr, "{} fit: {}", events.size(), error.what());
    }
    _exit(0);
}

TEST(LockedMemory, SixteenWorkersOfAnOrdinaryUserFitTheUsualLimitOnlyWithEqualShares) {
    const int paranoia =
        std::stoi(PerfSystem().read_text("/proc/sys/kernel/perf_event_paranoid").value_or("3"));
    rlimit limit{};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (paranoia < 0 || paranoia > 2 ||
        !Descriptor(PerfSystem().open_event(abi::dummy_event(), 0, -1)))
        GTEST_SKIP() << "an ordinary user has no perf events here, or no limit on them";
    if (limit.rlim_max < 8 << 20 && geteuid() != 0) GTEST_SKIP() << "`ulimit -l` is below 8192";
    EXPECT_EXIT(open_events_as_ordinary_user(16), ::testing::ExitedWithCode(0),
                "all fit, the last with [0-9]{3,} KiB");
    // Each core adds to what a user may lock.
    if (sysconf(_SC_NPROCESSORS_ONLN) > 32) return;
    EXPECT_EXIT(open_events_as_ordinary_user(0), ::testing::ExitedWithCode(0),
                "fit: no locked memory is left");
}

}  // namespace
}  // namespace branchfuzz::testing
