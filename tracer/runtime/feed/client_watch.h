#pragma once

#include "tracer/runtime/kernel/threads/idle.h"

namespace branchfuzz::runtime {

/// Notices a server that is being fuzzed without --socket.
class ClientWatch {
public:
    /// For an idle process. Refuses the target once it has waited for a client for a moment, and
    /// has not used its input.
    void look(Kernel& kernel, const Awaited& awaited);

private:
    std::int64_t last_look_ = 0;
    std::int64_t waited_ = 0;
};

}  // namespace branchfuzz::runtime
