#pragma once

#include <sched.h>
#include <sys/wait.h>

#include "tracer/runtime/machine/context.h"

namespace branchfuzz::runtime {

/// For a guest that has used up its descriptors: calls `work` in a short-lived process, with this
/// one's memory and a copy of its descriptors, of which two are closed. Callers hold the lock.
template <typename Work>
void with_spare_descriptors(Work work) {
    struct Request : Context {
        Work* work;
    } request{{}, &work};
    const auto start = [](Context* given) {
        sys(SYS_close_range, 0, 1, 0);
        (*static_cast<Request*>(given)->work)();
        sys(SYS_exit, 0);
    };
    alignas(16) static std::array<std::uint8_t, 64 << 10> stack;
    const long helper = clone_and_call(CLONE_VM | CLONE_VFORK, stack.end(), 0, 0, start, &request);
    if (helper > 0) sys(SYS_wait4, helper, nullptr, __WALL, nullptr);
}

}  // namespace branchfuzz::runtime
