#include "tracer/sources/hardware/perf_system.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <iterator>

namespace branchfuzz {
namespace {

PerfSystem* chosen = nullptr;

}  // namespace

PerfSystem& PerfSystem::current() {
    static PerfSystem kernel;
    return chosen != nullptr ? *chosen : kernel;
}

void PerfSystem::use(PerfSystem* system) {
    chosen = system;
}

std::optional<std::string> PerfSystem::read_text(const std::string& path) {
    std::ifstream file(path);
    if (!file) return std::nullopt;
    return std::string(std::istreambuf_iterator(file), {});
}

int PerfSystem::open_event(const perf_event_attr& attribute, pid_t pid, int core) {
    return static_cast<int>(
        syscall(SYS_perf_event_open, &attribute, pid, core, -1, PERF_FLAG_FD_CLOEXEC));
}

void PerfSystem::close_event(int event) {
    close(event);
}

void* PerfSystem::map(int event, std::size_t size, std::size_t offset) {
    // Writable, which tells the kernel to respect our tail and not to overwrite.
    void* address =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, event, static_cast<off_t>(offset));
    return address != MAP_FAILED ? address : nullptr;
}

void PerfSystem::unmap(void* address, std::size_t size) {
    munmap(address, size);
}

std::size_t PerfSystem::raise_lock_limit() {
    rlimit limit{};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_MEMLOCK, &limit);
    return limit.rlim_cur;
}

void PerfSystem::visit_core(int core) {
    cpu_set_t allowed{};
    if (sched_getcpu() == core || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
    cpu_set_t only{};
    CPU_SET(core, &only);
    sched_setaffinity(0, sizeof only, &only);
    sched_setaffinity(0, sizeof allowed, &allowed);
}

int PerfSystem::set_filter(int event, const std::string& filter) {
    return ioctl(event, PERF_EVENT_IOC_SET_FILTER, filter.c_str());
}

}  // namespace branchfuzz
