#include "tracer/process/warden/mounts.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <optional>

#include "tracer/base/descriptor.h"
#include "tracer/serve/file.h"

namespace branchfuzz::warden {
namespace {

namespace fs = std::filesystem;

bool mount_memory(const std::string& folder) {
    return mount("private", folder.c_str(), "tmpfs", MS_NOSUID | MS_NODEV,
                 "size=2g,nr_inodes=64k") == 0;
}

bool set_read_only(const char* path, bool read_only) {
    mount_attr attributes{};
    (read_only ? attributes.attr_set : attributes.attr_clr) = MOUNT_ATTR_RDONLY;
    return mount_setattr(AT_FDCWD, path, read_only ? AT_RECURSIVE : 0, &attributes,
                         sizeof attributes) == 0;
}

/// Neither of these follows a link at the end of its path.
Descriptor copy_mount(const std::string& from) {
    return Descriptor(
        open_tree(AT_FDCWD, from.c_str(),
                  OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_SYMLINK_NOFOLLOW));
}

bool attach_mount(const Descriptor& tree, const std::string& to) {
    return move_mount(tree.get(), "", AT_FDCWD, to.c_str(), MOVE_MOUNT_F_EMPTY_PATH) == 0;
}

/// The paths of a folder's entries, unless there are too many to mount.
std::optional<std::vector<std::string>> entries_to_mount(const std::string& folder) {
    constexpr std::size_t kMostEntries = 1000;
    const serve::File real(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    std::vector<std::string> paths;
    real.for_each_entry(
        [&](const char* name, std::uint64_t) { paths.push_back(folder + '/' + name); });
    if (!real || paths.size() > kMostEntries) return std::nullopt;
    return paths;
}

/// Puts a private folder in place of a real one, with each of that one's entries mounted in it
/// but `left_out`.
bool mount_own_folder(const std::string& folder, const std::string& left_out = {}) {
    std::optional<std::vector<std::string>> paths = entries_to_mount(folder);
    if (!paths) return false;
    std::erase(*paths, left_out);
    std::vector<Descriptor> trees;
    for (const std::string& path : *paths) {
        if (!trees.emplace_back(copy_mount(path)) && errno != ENOENT) return false;
    }
    if (!mount_memory(folder)) return false;
    for (std::size_t i = 0; i < trees.size(); ++i) {
        const std::string& path = (*paths)[i];
        struct stat status{};
        if (fstat(trees[i].get(), &status) != 0) continue;
        S_ISDIR(status.st_mode) ? mkdir(path.c_str(), 0) : mknod(path.c_str(), S_IFREG, 0);
        if (!attach_mount(trees[i], path)) remove(path.c_str());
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

bool has_entry(const std::string& path) {
    struct stat ignored{};
    return lstat(path.c_str(), &ignored) == 0;
}

std::string real_folder_of(const fs::path& path) {
    std::error_code ignored;
    return fs::canonical(path.parent_path(), ignored);
}

bool is_writable(const MountPlan& plan, const std::string& folder) {
    return std::ranges::any_of(plan.writable, [&](const std::string& path) {
        return path == "/" || (folder + '/').starts_with(path + '/');
    });
}

/// A mount needs something to cover.
bool make_mount_point(const std::string& path, bool has_own_tmp) {
    if (has_entry(path)) return true;
    const std::string folder = real_folder_of(path);
    return ((has_own_tmp && folder == "/tmp") || mount_own_folder(folder)) &&
           mknod(path.c_str(), S_IFREG, 0) == 0;
}

/// The file is made in a file system on `hiding_place`, which the caller then covers.
bool mount_private_file(const std::string& path, const std::string& hiding_place) {
    const std::string file = hiding_place + "/input";
    return mount_memory(hiding_place) && mknod(file.c_str(), S_IFREG | 0644, 0) == 0 &&
           attach_mount(copy_mount(file), path);
}

/// Hides the user's terminals behind a new set, which starts empty. The real ones stay if the user
/// has allowed the target any of them.
bool mount_own_terminals(const std::vector<std::string>& writable) {
    const bool keeps_real = std::ranges::any_of(writable, [](const std::string& path) {
        return path == "/" || path == "/dev" || (path + '/').starts_with("/dev/pts/");
    });
    // All such sets draw on one small supply, which a target must not use up.
    return !keeps_real &&
           mount("devpts", "/dev/pts", "devpts", MS_NOSUID | MS_NOEXEC,
                 "newinstance,ptmxmode=0666,max=256") == 0 &&
           // In some containers /dev/ptmx is a mount that leads to the real set.
           mount("/dev/pts/ptmx", "/dev/ptmx", nullptr, MS_BIND, nullptr) == 0;
}

}  // namespace

std::string socket_folder(const MountPlan& plan) {
    const std::string folder = plan.socket.empty() ? "" : real_folder_of(plan.socket);
    return folder.size() > 1 && folder != "/tmp" && !is_writable(plan, folder) ? folder : "";
}

bool can_mount_input(const MountPlan& plan) {
    if (has_entry(plan.outside_input)) return true;
    // In a private folder, what the target is allowed to write there would be lost.
    const std::string folder = real_folder_of(plan.outside_input);
    return !is_writable(plan, folder) && folder.size() > 1 && entries_to_mount(folder);
}

std::string mount_files(const MountPlan& plan, abi::Containment& granted) {
    const std::vector<std::string>& writable = plan.writable;
    const bool has_input = !plan.outside_input.empty();
    if (mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) return {};
    // Clearing the flag changes nothing yet, and tells whether the kernel has the call.
    const bool read_only =
        std::ranges::count(writable, "/") == 0 && (set_read_only("/", false) || errno == EPERM);
    // tmpfile() and many programs use /tmp whatever TMPDIR says, and fail if they cannot write
    // there.
    // A real server of the user's may have left its socket, which the target must not find.
    const std::string socket =
        plan.socket.empty() ? "" : real_folder_of(plan.socket) / fs::path(plan.socket).filename();
    const bool own_tmp =
        read_only && std::ranges::count(writable, "/tmp") == 0 && mount_own_folder("/tmp", socket);
    const std::string own_folder = socket_folder(plan);
    const bool has_own_folder = !own_folder.empty() && mount_own_folder(own_folder, socket);
    if (has_input && !make_mount_point(plan.outside_input, own_tmp)) return {};
    if (read_only && !make_read_only_except(writable)) return {};
    if (own_tmp) set_read_only("/tmp", false);
    if (has_own_folder) set_read_only(own_folder.c_str(), false);
    if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) != 0) return {};
    if (plan.replaces_shm && !mount_memory(plan.scratch_folder)) return {};

    std::string home = own_tmp ? "/tmp/branchfuzz-home" : plan.scratch_folder + "/.home";
    mkdir(home.c_str(), S_IRWXU);
    if ((has_input && !mount_private_file(plan.outside_input, home)) || !mount_memory(home))
        return {};
    granted.files = read_only;
    granted.own_tmp = own_tmp;
    granted.own_terminals = mount_own_terminals(writable);
    struct stat tmp{};
    if (own_tmp && stat("/tmp", &tmp) == 0) granted.tmp_device = tmp.st_dev;
    granted.input_is_mounted = has_input;
    return home;
}

}  // namespace branchfuzz::warden
