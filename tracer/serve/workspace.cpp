#include "tracer/serve/workspace.h"

#include <linux/fs.h>
#include <sys/ipc.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstring>
#include <utility>

#include "tracer/serve/endpoint.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::serve {
namespace {

constexpr mode_t kInputMode = 0644;

void set_fixed_dates(const File& file) {
    constexpr std::array<timespec, 2> kTimes{{{abi::kInputDate, 0}, {abi::kInputDate, 0}}};
    sys(SYS_utimensat, file.fd(), nullptr, kTimes.data(), 0, 0, abi::kOwnCall);
}

void remove_extended_attributes(const File& file) {
    // As long as the kernel lets a list be. It is in no page of a process that finds none.
    static std::array<char, 1 << 16> names;
    if (sys(SYS_flistxattr, file.fd(), nullptr, 0) <= 0) return;
    const long size = sys(SYS_flistxattr, file.fd(), names.data(), names.size());
    for (long at = 0; at < size; at += static_cast<long>(std::strlen(&names[at])) + 1)
        sys(SYS_fremovexattr, file.fd(), &names[at], 0, 0, 0, abi::kOwnCall);
}

void clear_inode_flags(const File& file) {
    constexpr int kSettable =
        FS_APPEND_FL | FS_IMMUTABLE_FL | FS_NOATIME_FL | FS_NODUMP_FL | FS_SYNC_FL | FS_DIRSYNC_FL;
    int flags = 0;
    if (sys(SYS_ioctl, file.fd(), FS_IOC_GETFLAGS, &flags) != 0 || (flags & kSettable) == 0) return;
    flags &= ~kSettable;
    sys(SYS_ioctl, file.fd(), FS_IOC_SETFLAGS, &flags);
}

}  // namespace

Workspace::Workspace(abi::Channel& channel, const Keeper* keeper)
    : channel_(channel),
      settings_(channel.settings),
      keeper_(keeper),
      folder_(settings_.scratch_folder.c_str(), O_RDONLY | O_DIRECTORY),
      home_(settings_.home_folder.c_str(), O_RDONLY | O_DIRECTORY) {
    if (channel.control.containment.own_tmp) tmp_ = File("/tmp", O_RDONLY | O_DIRECTORY);
    // It may lie in a folder that is not swept, and a server may not remove it before it binds.
    if (const abi::Path socket = endpoint_path(channel); sys(SYS_access, socket.c_str(), F_OK) != 0)
        socket_ = socket;
    open_input();
    struct stat first{};
    sys(SYS_fstat, STDIN_FILENO, &first);
    const struct stat input = input_.status();
    is_on_stdin_ =
        first.st_dev == input.st_dev && first.st_ino == input.st_ino && input_.fd() != STDIN_FILENO;
}

void Workspace::attach_stdin() {
    is_on_stdin_ = settings_.input_on_stdin;
    if (is_on_stdin_) sys(SYS_dup2, File(settings_.input_path.c_str()).fd(), STDIN_FILENO);
}

void Workspace::prepare(std::span<const std::uint8_t> input) {
    if (is_on_stdin_) release_locks(STDIN_FILENO);
    if (channel_.control.has_ipc_objects) sys(SYS_shmctl, abi::kAllIpcObjects, IPC_RMID, nullptr);
    if (!socket_.empty()) sys(SYS_unlink, socket_.c_str());
    if (fingerprint() != clean_fingerprint_) rebuild();
    for_each_folder([&](const File& folder, std::string_view) { reset_attributes(folder); });
    for (const File* file : {&home_, &tmp_, &input_}) reset_attributes(*file);
    input_size_ = SIZE_MAX;
    write_input(input);
}

bool Workspace::move_descriptors(int lowest) {
    lowest_descriptor_ = lowest;
    return folder_.move_to(lowest) && home_.move_to(lowest) && tmp_.move_to(lowest) &&
           input_.move_to(lowest);
}

void Workspace::write_input(std::span<const std::uint8_t> input) {
    for (std::size_t done = 0; done < input.size();) {
        const long result = sys(SYS_pwrite64, input_.fd(), &input[done], input.size() - done, done);
        if (result <= 0) {
            refuse(channel_, {"cannot write the input to ", settings_.input_path.view(), ": ",
                              error_text(result), ".\nFree some space there."});
        }
        done += result;
    }
    if (input.size() < std::exchange(input_size_, input.size()))
        sys(SYS_ftruncate, input_.fd(), input.size());
    set_fixed_dates(input_);
    if (is_on_stdin_) sys(SYS_lseek, STDIN_FILENO, 0, SEEK_SET);
}

bool Workspace::input_was_read() const {
    if (settings_.function.has_data()) return false;
    if (input_.status().st_atim.tv_sec != abi::kInputDate) return true;
    return is_on_stdin_ && sys(SYS_lseek, STDIN_FILENO, 0, SEEK_CUR) > 0;
}

/// Calls `visit(folder, next)` for the scratch folder, and for those below it on the way to the
/// input if `-f` has a slash in it. `next` is the name that leads on, or the input's own.
template <typename Visit>
void Workspace::for_each_folder(Visit visit) const {
    std::string_view rest = settings_.input_path.view();
    const std::string_view scratch = settings_.scratch_folder.view();
    rest.remove_prefix(rest.starts_with(scratch) ? scratch.size() + 1 : rest.size());
    File inner;
    for (const File* folder = &folder_; *folder; folder = &inner) {
        const std::string_view next = rest.substr(0, rest.find('/'));
        visit(*folder, next);
        if (next == rest) return;
        rest.remove_prefix(next.size() + 1);
        abi::Text<NAME_MAX + 1> name{};
        name.assign(next);
        inner = File(folder->fd(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    }
}

std::uint64_t Workspace::fingerprint() const {
    std::uint64_t sum = 0;
    const auto add_folder = [&](const File& folder, std::string_view) {
        sum += folder.status().st_mode;
        folder.for_each_entry([&](std::string_view name, std::uint64_t inode) {
            for (const char letter : name) inode = (inode * 131) + letter;
            sum += inode;
        });
    };
    for_each_folder(add_folder);
    add_folder(home_, {});
    // The size of a folder in memory counts its entries, and those that it started with cannot go.
    if (tmp_) {
        const struct stat tmp = tmp_.status();
        sum += (tmp.st_size << 16) + tmp.st_mode;
    }

    struct stat input{};
    sys(SYS_lstat, settings_.input_path.c_str(), &input);
    return (sum * 131) + (input.st_ino << 20) + (input.st_nlink << 16) + input.st_mode;
}

void Workspace::reset_modes() const {
    // A daemon may become another user. Nobody else sees the folders of its own mounts.
    const bool is_unseen = settings_.endpoint && channel_.launch.may_replace_shm &&
                           channel_.control.containment.own_process_ids;
    sys(SYS_fchmod, folder_.fd(), is_unseen ? ACCESSPERMS : S_IRWXU);
    sys(SYS_fchmod, home_.fd(), is_unseen ? ACCESSPERMS : S_IRWXU);
}

void Workspace::rebuild() {
    reset_modes();
    const std::uint64_t input_inode = input_.status().st_ino;
    // When the user replaces a file, what was mounted on it goes, and the path is the user's again.
    struct stat named{};
    sys(SYS_lstat, settings_.input_path.c_str(), &named);
    const bool is_unmounted =
        channel_.control.containment.input_is_mounted && named.st_ino != input_inode;
    // Only a new warden can mend these.
    if (is_unmounted || folder_.status().st_nlink == 0 || home_.status().st_nlink == 0)
        sys(SYS_exit_group, 1);

    if (tmp_) sweep_tmp();
    home_.for_each_entry([&](const char* name, std::uint64_t) {
        remove(home_, settings_.home_folder.view(), name);
    });
    const std::string_view input = settings_.input_path.view();
    const bool is_inside = input.starts_with(settings_.scratch_folder.view());
    // The folders on the way to the input stay, since a fork server may be in one.
    for_each_folder([&](const File& folder, std::string_view next) {
        folder.for_each_entry([&](const char* name, std::uint64_t inode) {
            struct stat entry{};
            if (name == next) sys(SYS_newfstatat, folder.fd(), name, &entry, AT_SYMLINK_NOFOLLOW);
            const bool is_last = next.end() == input.end();
            if (!is_last && S_ISDIR(entry.st_mode)) {
                sys(SYS_fchmodat, folder.fd(), name, S_IRWXU);
            } else if (!is_last || name != next || inode != input_inode) {
                remove(folder,
                       is_inside ? std::string_view(input.begin(), next.begin() - 1)
                                 : settings_.scratch_folder.view(),
                       name);
            }
        });
    });
    // Standard input stays on the old file: a fork server has it open and cannot be given another.
    if (!settings_.input_on_stdin && !is_on_stdin_) open_input();
    sys(SYS_fchmod, input_.fd(), kInputMode);

    const char* name = nullptr;
    for (const char* text : settings_.scratch_links) {
        if (name != nullptr) sys(SYS_symlinkat, text, folder_.fd(), name);
        name = name == nullptr ? text : nullptr;
    }
    clean_fingerprint_ = fingerprint();
}

void Workspace::sweep_tmp() const {
    sys(SYS_fchmod, tmp_.fd(), S_ISVTX | ACCESSPERMS);
    const dev_t own_device = tmp_.status().st_dev;
    tmp_.for_each_entry([&](const char* name, std::uint64_t) {
        // What is on another device is the user's, mounted from the real /tmp.
        struct stat entry{};
        if (sys(SYS_newfstatat, tmp_.fd(), name, &entry, AT_SYMLINK_NOFOLLOW) == 0 &&
            entry.st_dev == own_device) {
            remove(tmp_, "/tmp", name);
        }
    });
}

void Workspace::remove(const File& folder, std::string_view path, const char* name) const {
    if (keeper_ == nullptr || !keeper_->keeps(path, name)) remove_tree(folder.fd(), name);
}

void Workspace::reset_attributes(const File& file) const {
    if (!file) return;
    clear_inode_flags(file);
    const struct stat status = file.status();
    if (status.st_uid != user_ || status.st_gid != group_)
        sys(SYS_fchown, file.fd(), user_, group_, 0, 0, abi::kOwnCall);
    remove_extended_attributes(file);
    if (S_ISDIR(status.st_mode)) set_fixed_dates(file);
}

void Workspace::open_input() {
    const std::string_view path = settings_.input_path.view();
    if (path.starts_with(settings_.scratch_folder.view())) {
        abi::Path parent{};
        std::size_t slash = settings_.scratch_folder.view().size();
        while ((slash = path.find('/', slash + 1)) != std::string_view::npos) {
            parent.assign(path.substr(0, slash));
            sys(SYS_mkdir, parent.c_str(), S_IRWXU);
        }
    }
    sys(SYS_fchmod, input_.fd(), kInputMode);
    // A run may have left a link in its place, to a file that must not be written.
    struct stat now{};
    sys(SYS_lstat, settings_.input_path.c_str(), &now);
    if (input_ && now.st_ino != input_.status().st_ino)
        sys(SYS_unlink, settings_.input_path.c_str());
    input_ =
        File(AT_FDCWD, settings_.input_path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW, kInputMode);
    input_.move_to(lowest_descriptor_);
    if (!input_) {
        refuse(channel_, {"cannot create the input file ", path, ": ", error_text(input_.fd()),
                          ".\nGive -f a path that you can write to."});
    }
}

}  // namespace branchfuzz::serve
