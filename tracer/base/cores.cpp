#include "tracer/base/cores.h"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <thread>

namespace branchfuzz {
namespace {

/// As they were before any thread was pinned.
const std::vector<int>& allowed_cores() {
    static const std::vector<int> kCores = [] {
        cpu_set_t set{};
        sched_getaffinity(0, sizeof set, &set);
        std::vector<int> cores;
        for (int core = 0; core < CPU_SETSIZE; ++core) {
            if (CPU_ISSET(core, &set)) cores.push_back(core);
        }
        return cores.empty() ? std::vector<int>{0} : cores;
    }();
    return kCores;
}

std::map<int, std::int64_t> idle_ticks() {
    std::map<int, std::int64_t> ticks;
    std::ifstream file("/proc/stat");
    for (std::string line; std::getline(file, line) && line.starts_with("cpu");) {
        if (line.starts_with("cpu ")) continue;
        std::istringstream fields(line.substr(3));
        int core = 0;
        std::int64_t busy = 0;
        if (fields >> core) fields >> busy >> busy >> busy >> ticks[core];
    }
    return ticks;
}

}  // namespace

std::size_t available_cores() {
    std::size_t quota = 0;
    std::size_t period = 0;
    const std::size_t count = allowed_cores().size();
    if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period) || period == 0) return count;
    return std::clamp<std::size_t>((quota + period - 1) / period, 1, count);
}

std::vector<int> choose_cores(std::size_t count) {
    std::vector<int> cores = allowed_cores();
    if (count < cores.size()) {
        // Campaigns that start at the same moment see the same idle cores, but are on different
        // ones.
        std::ranges::stable_partition(cores,
                                      [here = sched_getcpu()](int core) { return core == here; });
        std::map<int, std::int64_t> before = idle_ticks();
        std::this_thread::sleep_for(std::chrono::milliseconds(40));
        std::map<int, std::int64_t> after = idle_ticks();
        std::ranges::stable_partition(cores,
                                      [&](int core) { return after[core] - before[core] >= 2; });
    }
    std::vector<int> chosen;
    chosen.reserve(count);
    for (std::size_t i = 0; i < count; ++i) chosen.push_back(cores[i % cores.size()]);
    return chosen;
}

void pin_thread(int core) {
    thread_local int pinned_to = -1;
    if (pinned_to == core) return;
    allowed_cores();
    cpu_set_t set{};
    CPU_SET(core, &set);
    sched_setaffinity(0, sizeof set, &set);
    pinned_to = core;
}

}  // namespace branchfuzz
