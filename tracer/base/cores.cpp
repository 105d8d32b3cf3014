#include "tracer/base/cores.h"

#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <sstream>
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

void put_idle_first(std::vector<int>& cores) {
    std::map<int, std::int64_t> before = idle_ticks();
    std::this_thread::sleep_for(std::chrono::milliseconds(40));
    std::map<int, std::int64_t> after = idle_ticks();
    std::ranges::stable_partition(cores, [&](int core) { return after[core] - before[core] >= 2; });
}

/// The quota of one cgroup, of version 2 or 1, in cores.
std::size_t quota_of(const std::filesystem::path& group) {
    const std::filesystem::path root = "/sys/fs/cgroup";
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (!(std::ifstream(root / group / "cpu.max") >> quota >> period)) {
        std::ifstream(root / "cpu" / group / "cpu.cfs_quota_us") >> quota;
        std::ifstream(root / "cpu" / group / "cpu.cfs_period_us") >> period;
    }
    return quota > 0 && period > 0 ? (quota + period - 1) / period : SIZE_MAX;
}

}  // namespace

std::size_t available_cores() {
    // A container may see only its own cgroup, as the root.
    std::size_t count = std::min(allowed_cores().size(), quota_of({}));
    std::ifstream groups("/proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        const std::size_t path = line.find(":/");
        const bool limits_cpu =
            line.starts_with("0:") || line.find(":cpu:") < path || line.find(":cpu,") < path;
        if (path == std::string::npos || !limits_cpu) continue;
        for (std::filesystem::path group = line.substr(path + 2); group.has_filename();
             group = group.parent_path())
            count = std::min(count, quota_of(group));
    }
    return count;
}

std::vector<int> CoreClaims::choose(std::size_t count) {
    std::vector<int> cores = allowed_cores();
    if (count < cores.size()) {
        // Containers do not see each other's claims, but mostly start on different cores.
        std::ranges::stable_partition(cores,
                                      [here = sched_getcpu()](int core) { return core == here; });
        put_idle_first(cores);
    }
    std::vector<int> chosen;
    std::vector<int> others;
    for (const int core : cores)
        (chosen.size() < count && claim(core) ? chosen : others).push_back(core);
    chosen.insert(chosen.end(), others.begin(), others.end());
    for (std::size_t i = 0; chosen.size() < count; ++i) chosen.push_back(cores[i % cores.size()]);
    chosen.resize(count);
    return chosen;
}

/// A claim is the name of an abstract socket that never listens. Unlike a lock file, it needs no
/// folder that all users can write to, and leaves nothing behind.
bool CoreClaims::claim(int core) {
    if (held_.contains(core)) return true;
    sockaddr_un address{.sun_family = AF_UNIX};
    const std::size_t length = (realm_ + "-core-" + std::to_string(core))
                                   .copy(&address.sun_path[1], sizeof address.sun_path - 1);
    Descriptor name(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (!name || bind(name.get(), reinterpret_cast<const sockaddr*>(&address),
                      offsetof(sockaddr_un, sun_path) + 1 + length) != 0)
        return false;
    held_.emplace(core, std::move(name));
    return true;
}

std::vector<int> choose_cores(std::size_t count) {
    static std::mutex mutex;
    static CoreClaims claims;
    const std::scoped_lock held(mutex);
    return claims.choose(count);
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
