#pragma once

#include <csignal>
#include <cstdint>

#include "tracer/runtime/kernel/table.h"

namespace branchfuzz::runtime {

class Kernel;

/// Times are in nanoseconds.
struct Timer {
    enum class Kind : std::uint8_t {
        interval,  ///< Of setitimer and alarm. Its id says which of the three.
        posix,     ///< Of timer_create.
        file,      ///< A timerfd. Its id is the `object` of its descriptors.
    };

    Kind kind;
    int id;
    clockid_t clock;
    /// What it sends, or 0; and to which thread, or 0 for the process.
    int signal = 0;
    pid_t thread = 0;
    sigval value{};
    /// On its own clock; 0 while it is not armed.
    std::int64_t deadline = 0;
    std::int64_t interval = 0;
    /// The expiries that the last signal stood for besides its own.
    int overrun = 0;
};

/// A process's timers, which run on the guest's clocks. Plain data.
class Timers {
public:
    /// Null if there is none.
    Timer* find(Timer::Kind kind, int id);
    /// Null if there is no room.
    Timer* add(const Timer& timer);
    void remove(Timer& timer);
    /// For a new process: it inherits its timerfds, but they are fired by the parent.
    void drop_inherited();
    int next_id() { return next_id_++; }

    /// `deadline` 0 disarms it.
    void set(Kernel& kernel, Timer& timer, std::int64_t deadline, std::int64_t interval);
    /// Until it expires; 0 if it is not armed.
    static std::int64_t time_left(Kernel& kernel, const Timer& timer);

    [[nodiscard]] bool is_any_armed() const { return armed_ != 0; }
    /// When the first timer expires that does not count CPU time, on the scale of `Clock::now`.
    [[nodiscard]] std::int64_t next_deadline(Kernel& kernel) const;
    void fire_due(Kernel& kernel) {
        if (armed_ != 0) look_at_all(kernel);
    }

private:
    void look_at_all(Kernel& kernel);
    static void fire(Kernel& kernel, Timer& timer, std::int64_t expiries);

    std::uint32_t armed_ = 0;
    int next_id_ = 0;
    Table<Timer, 4096> timers_;
};

}  // namespace branchfuzz::runtime
