#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "tests/hardware/stepped_core.h"
#include "tests/hardware/twin_core.h"
#include "tracer/sources/hardware/perf_system.h"

namespace branchfuzz::testing {

/// A model of an Intel machine and of Linux's drivers for it. While it lives, the hardware tracers
/// use it in place of the kernel. Its public members may be changed before they first do.
class SimulatedPmu final : public PerfSystem {
public:
    static constexpr const char* kPtFolder = "/sys/bus/event_source/devices/intel_pt/";
    static constexpr const char* kBtsFolder = "/sys/bus/event_source/devices/intel_bts/";

    /// A Skylake with two address filters.
    SimulatedPmu();
    ~SimulatedPmu() override;

    void set_cpu(const std::string& vendor, int model, const std::string& flags);

    /// /sys and /proc.
    std::map<std::string, std::string> files;
    /// The errno of perf_event_open, on one core or on all.
    int open_error = 0;
    std::optional<int> failing_core;
    /// Bytes of buffers, over all events.
    std::size_t lock_limit = SIZE_MAX;
    /// The mappings that fail with ENOMEM, counted from 1.
    std::set<std::size_t> failing_mappings;
    bool stops_silently = false;
    /// As Linux before 5.18 does for an event that leaves out the kernel.
    bool refuses_absolute_filters = false;
    /// On the native CPU, even the libraries that are not covered. That is slow.
    bool steps_all = false;
    CoreFaults faults;

    /// What has happened so far.
    struct Counts {
        std::size_t opened = 0;
        std::size_t mappings = 0;
        std::size_t locked = 0;
        std::size_t runs = 0;
        /// Of the last event.
        std::size_t filters = 0;
        std::size_t trace_size = 0;
    } counts;
    [[nodiscard]] std::size_t open_events() const {
        return events_.size() + software_events_.size();
    }

    std::optional<std::string> read_text(const std::string& path) override;
    int open_event(const perf_event_attr& attribute, pid_t pid, int core) override;
    void close_event(int event) override;
    void* map(int event, std::size_t size, std::size_t offset) override;
    void unmap(void* address, std::size_t size) override;
    int set_filter(int event, const std::string& filter) override;
    std::size_t raise_lock_limit() override { return lock_limit; }
    void visit_core(int core) override;
    void on_attach(int event, abi::Channel& channel) override;
    void on_start_up(int event, const TargetSpec& spec, bool forks,
                     const std::function<void()>& drain) override;
    void on_run(int event, ByteView input, Duration timeout,
                const std::function<void()>& drain) override;

private:
    struct OpenEvent {
        EventSettings settings;
        pid_t task;
        int core;
        SimulatedRings rings;
        std::unique_ptr<TraceUnit> unit;
        /// One of these feeds it.
        std::unique_ptr<TwinCore> twin;
        std::unique_ptr<SteppedCore> stepped;
    };

    OpenEvent& event_of(int event);

    std::mutex mutex_;
    std::map<int, OpenEvent> events_;
    std::set<int> software_events_;
};

}  // namespace branchfuzz::testing
