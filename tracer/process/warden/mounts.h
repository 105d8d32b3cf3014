/// The files that a target sees in a mount namespace of its own.
#pragma once

#include <string>
#include <vector>

#include "tracer/abi/channel.h"

namespace branchfuzz::warden {

struct MountPlan {
    /// All else is read-only.
    std::vector<std::string> writable;
    std::string scratch_folder;
    /// The scratch folder is /dev/shm, which is to be a new one.
    bool replaces_shm = false;
    /// The input's path if it is outside the scratch folder; else empty.
    std::string outside_input;
    /// The same for the Unix socket of --socket.
    std::string socket;
};

/// The folder that `mount_files` makes private for the socket's sake; empty if there is none.
std::string socket_folder(const MountPlan& plan);

/// Whether `mount_files` can put the input at its path, with no change to the real folder.
bool can_mount_input(const MountPlan& plan);

/// Returns the target's home folder, or an empty text if the kernel refuses.
std::string mount_files(const MountPlan& plan, abi::Containment& granted);

}  // namespace branchfuzz::warden
