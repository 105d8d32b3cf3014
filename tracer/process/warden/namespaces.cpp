#include "tracer/process/warden/namespaces.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tracer/base/descriptor.h"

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

/// The target's processes may talk to each other.
void raise_loopback() {
    const Descriptor socket_fd(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    ifreq request{};
    std::string_view("lo").copy(request.ifr_name, sizeof request.ifr_name);
    request.ifr_flags = IFF_UP;
    ioctl(socket_fd.get(), SIOCSIFFLAGS, &request);
}

}  // namespace

std::vector<std::uint64_t> namespace_choices(const abi::Launch& launch) {
    if (!launch.sandbox) return {0};
    const std::uint64_t flags =
        CLONE_NEWNS | CLONE_NEWPID | (launch.allow_network ? 0 : CLONE_NEWNET);
    // A user namespace hides the owners of files, so it is only for those who need it.
    return {flags, flags | CLONE_NEWUSER, 0};
}

bool furnish_namespaces(std::uint64_t flags, Identity outside, const MountPlan& mounts,
                        abi::Channel& channel) {
    if ((flags & CLONE_NEWUSER) != 0 && !keep_identity(outside)) return false;
    abi::Containment granted{
        .signals = true, .own_process_ids = true, .own_network = (flags & CLONE_NEWNET) != 0};
    const std::string home = mount_files(mounts, granted);
    if (home.empty()) return false;
    if (granted.own_network) raise_loopback();
    channel.settings.home_folder.assign(home);
    channel.control.containment = granted;
    return true;
}

}  // namespace branchfuzz::warden
