#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "tracer/abi/channel.h"
#include "tracer/base/bytes.h"
#include "tracer/model/outcome.h"
#include "tracer/process/target_spec.h"

namespace branchfuzz {

/// The system calls that the hardware tracers make, and no logic, so that tests can put a model of
/// the kernel in their place. A call that fails gives -1 or null, and sets errno. Thread-safe.
class PerfSystem {
public:
    /// Linux, unless a test has chosen another with `use`.
    static PerfSystem& current();
    /// Null is Linux again.
    static void use(PerfSystem* system);

    virtual ~PerfSystem() = default;

    /// A file of /sys or /proc.
    virtual std::optional<std::string> read_text(const std::string& path);
    virtual int open_event(const perf_event_attr& attribute, pid_t pid, int core);
    virtual void close_event(int event);
    virtual void* map(int event, std::size_t size, std::size_t offset);
    virtual void unmap(void* address, std::size_t size);
    virtual int set_filter(int event, const std::string& filter);

    /// Raises the soft limit on locked memory to the hard one, and returns that.
    virtual std::size_t raise_lock_limit();
    /// Returns once the calling thread has run on `core`. Whichever task was there has then left
    /// it, and so its trace is published.
    virtual void visit_core(int core);

    /// The kernel sees what a target does, and a model has to be told. `drain` stands for a reader
    /// that wakes up meanwhile.
    virtual void on_attach(int /*event*/, abi::Channel& /*channel*/) {}
    virtual void on_start_up(int /*event*/, const TargetSpec& /*spec*/, bool /*forks*/,
                             const std::function<void()>& /*drain*/) {}
    virtual void on_run(int /*event*/, ByteView /*input*/, Duration /*timeout*/,
                        const std::function<void()>& /*drain*/) {}
};

}  // namespace branchfuzz
