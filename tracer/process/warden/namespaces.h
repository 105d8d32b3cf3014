/// The part of the containment that needs namespaces: process ids, mounts and a network of the
/// target's own.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "tracer/process/warden/mounts.h"

namespace branchfuzz::warden {

/// The clone flags to try, best first. The last is 0, which needs no permission,
/// unless the target has an endpoint.
std::vector<std::uint64_t> namespace_choices(const abi::Channel& channel);

struct Identity {
    uid_t user;
    gid_t group;
};

/// Prepares the namespaces that `flags` have just made, from inside, and tells the channel what
/// they grant and where the home folder is. False if the kernel refuses.
bool furnish_namespaces(std::uint64_t flags, Identity outside, const MountPlan& mounts,
                        abi::Channel& channel);

}  // namespace branchfuzz::warden
