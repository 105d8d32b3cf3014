/// The guest's user and its capabilities.
///
/// A daemon that starts as root gives up its powers before it serves anyone. The runtime still
/// needs them between runs, to put back what root has made. So Linux keeps them as permitted, which
/// the guest is not told, and they are in effect only while the guest is not running.
#pragma once

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime::process {

/// setuid, setgid and their kin.
long change_user(Call& call);
long capget(Call& call);
long capset(Call& call);

/// Both do nothing unless the guest has given some up.
class Powers {
public:
    void take_back(Kernel& kernel);
    void give_up();

private:
    /// Those that the guest has in effect.
    std::optional<std::uint64_t> guests_;
};

}  // namespace branchfuzz::runtime::process
