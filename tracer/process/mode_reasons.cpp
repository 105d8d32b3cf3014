#include "tracer/process/mode_reasons.h"

namespace branchfuzz {

std::string explain(abi::ForkObstacle obstacle) {
    using enum abi::ForkObstacle;
    switch (obstacle) {
        case threads: return "it starts a thread before its entry point";
        case children: return "it starts a process before its entry point";
        case input_read: return "it reads its input before its entry point";
        case files: return "it makes files before its entry point";
        case shared_memory:
            return "it makes shared memory or another IPC object before its entry point";
        case descriptors: return "it has nearly as many descriptors open as it may";
        case no_dispatch:
            return "this kernel lacks Syscall User Dispatch, which came with Linux 5.11";
        case none: break;
    }
    return "with an empty input it does not reach its entry point";
}

}  // namespace branchfuzz
