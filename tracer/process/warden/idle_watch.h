/// Tells from /proc when every thread of the untouched program waits, and what for.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "tracer/serve/dialogue.h"

namespace branchfuzz::warden {

class IdleWatch {
public:
    /// Nothing unless all of `tasks` have waited since the last look. `step` counts ours. The
    /// result says nothing of sockets.
    std::optional<serve::Dialogue::Idle> look(std::span<const pid_t> tasks, std::uint32_t step);

private:
    struct Task {
        /// How often it has left the CPU, and since when that is so.
        std::uint64_t switches = 0;
        std::int64_t since = 0;
        /// As a guest thread's (kernel/threads/thread.h).
        std::uint32_t sleeps_since = 0;
    };

    std::map<pid_t, Task> tasks_;
};

}  // namespace branchfuzz::warden
