#include "tracer/process/warden/namespaces.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "tracer/base/descriptor.h"
#include "tracer/process/warden/network.h"

namespace branchfuzz::warden {
namespace {

bool write_text(const char* path, const std::string& text) {
    const Descriptor file(open(path, O_WRONLY | O_CLOEXEC));
    return file && write(file.get(), text.data(), text.size()) > 0;
}

bool keep_identity(Identity outside) {
    const auto same = [](unsigned id) {
        return std::to_string(id) + ' ' + std::to_string(id) + " 1";
    };
    return write_text("/proc/self/setgroups", "deny") &&
           write_text("/proc/self/uid_map", same(outside.user)) &&
           write_text("/proc/self/gid_map", same(outside.group));
}

}  // namespace

std::vector<std::uint64_t> namespace_choices(const abi::Channel& channel) {
    const abi::Launch& launch = channel.launch;
    const bool needs_network(channel.settings.endpoint);
    if (!launch.sandbox && !needs_network) return {0};
    const std::uint64_t flags = (launch.sandbox ? CLONE_NEWNS | CLONE_NEWPID : 0) |
                                (launch.allow_network ? 0 : CLONE_NEWNET);
    // A user namespace hides the owners of files, so it is only for those who need it.
    std::vector<std::uint64_t> choices{flags, flags | CLONE_NEWUSER};
    if (!needs_network) choices.push_back(0);
    return choices;
}

bool furnish_namespaces(std::uint64_t flags, Identity outside, const MountPlan& mounts,
                        abi::Channel& channel) {
    if ((flags & CLONE_NEWUSER) != 0 && !keep_identity(outside)) return false;
    if ((flags & CLONE_NEWNET) != 0) furnish_network(channel.settings.endpoint);
    if ((flags & CLONE_NEWNS) == 0) {
        channel.control.containment = {.network = true, .own_network = true};
        return true;
    }
    abi::Containment granted{
        .signals = true, .own_process_ids = true, .own_network = (flags & CLONE_NEWNET) != 0};
    const std::string home = mount_files(mounts, granted);
    if (home.empty()) return false;
    channel.settings.home_folder.assign(home);
    channel.control.containment = granted;
    return true;
}

}  // namespace branchfuzz::warden
