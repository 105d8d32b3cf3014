#include "engine/coverage/core_watch.h"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "tracer/base/descendants.h"

namespace branchfuzz {

Duration cpu_time_of_own_processes() {
    // After the name, which may hold anything, these many fields come before the four times.
    constexpr int kFieldsBefore = 11;
    std::int64_t ticks = 0;
    for (const pid_t process : with_descendants(children_of_thread("/proc/thread-self"))) {
        std::string line;
        std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), line, '\0');
        std::istringstream fields(line.substr(line.rfind(')') + 1));
        for (int i = 0; i < kFieldsBefore; ++i) fields >> line;
        for (std::int64_t i = 0, time = 0; i < 4 && fields >> time; ++i) ticks += time;
    }
    return ticks * (Duration(std::chrono::seconds(1)) / sysconf(_SC_CLK_TCK));
}

void CoreWatch::before_run() {
    const auto now = std::chrono::steady_clock::now();
    if (now - time_ < std::max<Duration>(timeout_ / 10, std::chrono::milliseconds(10))) return;
    time_ = now;
    cpu_time_ = cpu_time_of_own_processes();
}

bool CoreWatch::had_core() const {
    const Duration used = cpu_time_of_own_processes() - cpu_time_;
    return std::chrono::steady_clock::now() - time_ - used <= timeout_ / 4;
}

}  // namespace branchfuzz
