#include "tracer/process/warden/namespaces.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "tracer/base/descriptor.h"
#include "tracer/serve/file.h"

namespace branchfuzz::warden {
namespace {

constexpr const char* kTmpfsOptions = "size=2g,nr_inodes=64k";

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

/// tmpfile() and many programs use /tmp whatever TMPDIR says, and fail if they cannot write there.
/// The user's own files may be in /tmp too, so each of its entries is mounted into the new one.
bool mount_own_tmp() {
    constexpr std::size_t kMostEntries = 1000;
    const serve::File real("/tmp", O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    std::vector<std::string> names;
    real.for_each_entry([&](const char* name, std::uint64_t) { names.emplace_back(name); });
    if (!real || names.size() > kMostEntries) return false;

    std::vector<Descriptor> trees;
    trees.reserve(names.size());
    for (const std::string& name : names) {
        trees.emplace_back(
            open_tree(real.fd(), name.c_str(),
                      OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_SYMLINK_NOFOLLOW));
        if (!trees.back() && errno != ENOENT) return false;
    }
    if (mount("tmp", "/tmp", "tmpfs", MS_NOSUID | MS_NODEV, kTmpfsOptions) != 0) return false;
    for (std::size_t i = 0; i < names.size(); ++i) {
        const std::string path = "/tmp/" + names[i];
        struct stat status{};
        if (fstat(trees[i].get(), &status) != 0) continue;
        S_ISDIR(status.st_mode) ? mkdir(path.c_str(), 0) : mknod(path.c_str(), S_IFREG, 0);
        if (move_mount(trees[i].get(), "", AT_FDCWD, path.c_str(), MOVE_MOUNT_F_EMPTY_PATH) != 0) {
            remove(path.c_str());
        }
    }
    return true;
}

/// Unlike Landlock, this also stops chmod and the like.
bool make_read_only_except(const std::vector<std::string>& writable) {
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
    // Clearing the flag changes nothing yet, and tells whether the kernel has the call.
    const bool read_only =
        std::ranges::count(writable, "/") == 0 && (set_read_only("/", false) || errno == EPERM);
    const bool own_tmp = read_only && std::ranges::count(writable, "/tmp") == 0 && mount_own_tmp();
    if (read_only && !make_read_only_except(writable)) return false;
    if (own_tmp) set_read_only("/tmp", false);
    if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) != 0)
        return false;
    if (replace_shm &&
        mount("scratch", "/dev/shm", "tmpfs", MS_NOSUID | MS_NODEV, kTmpfsOptions) != 0) {
        return false;
    }
    if ((flags & CLONE_NEWNET) != 0) raise_loopback();
    granted = {.files = read_only,
               .network = (flags & CLONE_NEWNET) != 0,
               .signals = true,
               .own_process_ids = true,
               .own_tmp = own_tmp};
    return true;
}

}  // namespace branchfuzz::warden
