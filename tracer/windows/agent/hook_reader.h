#pragma once

#include <optional>

#include "tracer/abi/hook_ring.h"
#include "tracer/windows/agent/debuggee.h"
#include "tracer/windows/agent/run_trace.h"

namespace branchfuzz::agent {

/// Turns the events of a target's hooks into records. The target can write anything to the ring,
/// and that costs no more than a wrong trace.
class HookReader {
public:
    explicit HookReader(RunTrace& trace);

    [[nodiscard]] const std::wstring& section_name() const { return section_.name(); }
    [[nodiscard]] bool has_seen_hooks() const { return has_seen_hooks_; }

    /// Forgets all that is in the ring, for a new process.
    void reset();
    void begin_run();
    /// Reads up to where a harness goes on to its next input, and then returns how long the last
    /// took. With `is_final`, it does not wait for a thread that is in the middle of an event.
    std::optional<Duration> read(Debuggee& target, bool is_final);

private:
    [[nodiscard]] Duration to_duration(std::uint64_t ticks) const;

    RunTrace& trace_;
    SharedSection section_{sizeof(abi::HookRing)};
    abi::HookRing& ring_ = section_.as<abi::HookRing>();
    std::uint64_t position_ = 0;
    /// When an event was first found unfinished, with the ring full behind it.
    std::optional<Duration> stuck_since_;
    bool has_seen_hooks_ = false;

    double nanoseconds_per_tick_ = 0;
    std::uint64_t process_start_ = 0;
    std::uint64_t run_start_ = 0;
};

}  // namespace branchfuzz::agent
