#pragma once

#include <sys/resource.h>

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime {

/// What the calls of Undo::attributes change: the working folder, the umask and the limits.
class Attributes {
public:
    void capture();
    /// Before such a call.
    void note(const Call& call);

    /// False if a limit has been lowered for good.
    bool restore(Kernel& kernel);
    /// Goes back to the working folder if the run has left it, or if it may have been made anew.
    void return_to_folder(bool may_be_new);

private:
    abi::Path folder_;
    long umask_ = 0;
    std::array<rlimit, RLIM_NLIMITS> limits_{};

    // What the run has changed.
    bool has_moved_ = false;
    bool has_set_others_ = false;
    std::uint32_t changed_limits_ = 0;
};

}  // namespace branchfuzz::runtime
