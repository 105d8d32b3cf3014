#include "tracer/process/warden/namespaces.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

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

bool set_read_only(const char* path, bool read_only) {
    mount_attr attributes{};
    (read_only ? attributes.attr_set : attributes.attr_clr) = MOUNT_ATTR_RDONLY;
    return mount_setattr(AT_FDCWD, path, read_only ? AT_RECURSIVE : 0, &attributes,
                         sizeof attributes) == 0;
}

/// Unlike Landlock, this also stops chmod and the like.
bool make_read_only_except(const std::vector<std::string>& writable) {
    if (std::ranges::count(writable, "/") != 0) return false;
    for (const std::string& path : writable) {
        if (mount(path.c_str(), path.c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0)
            return false;
    }
    if (!set_read_only("/", true)) return false;
    for (const std::string& path : writable) set_read_only(path.c_str(), false);
    return true;
}

}  // namespace

std::vector<std::uint64_t> namespace_choices(const abi::Launch& launch) {
    if (!launch.sandbox) return {0};
    const std::uint64_t flags =
        CLONE_NEWNS | CLONE_NEWPID | (launch.allow_network ? 0 : CLONE_NEWNET);
    // A user namespace hides the owners of files, so it is only for those who need it.
    return {flags, flags | CLONE_NEWUSER, 0};
}

bool furnish_namespaces(std::uint64_t flags, Identity outside,
                        const std::vector<std::string>& writable, bool replace_shm,
                        abi::Containment& granted) {
    if ((flags & CLONE_NEWUSER) != 0 && !keep_identity(outside)) return false;
    if (mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) return false;
    const bool read_only = make_read_only_except(writable);
    if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) != 0)
        return false;
    if (replace_shm && mount("scratch", "/dev/shm", "tmpfs", MS_NOSUID | MS_NODEV,
                             "mode=700,size=2g,nr_inodes=64k") != 0) {
        return false;
    }
    if ((flags & CLONE_NEWNET) != 0) raise_loopback();
    granted = {.files = read_only,
               .network = (flags & CLONE_NEWNET) != 0,
               .signals = true,
               .own_process_ids = true};
    return true;
}

}  // namespace branchfuzz::warden
