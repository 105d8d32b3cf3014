#include "tracer/serve/workspace.h"

#include <unistd.h>

#include <cerrno>
#include <climits>
#include <utility>

#include "tracer/serve/refuse.h"

namespace branchfuzz::serve {
namespace {

constexpr mode_t kInputMode = 0644;

constexpr timespec kInputTime{abi::kInputDate, 0};

}  // namespace

Workspace::Workspace(abi::Channel& channel)
    : channel_(channel),
      settings_(channel.settings),
      folder_(settings_.scratch_folder.c_str(), O_RDONLY | O_DIRECTORY) {
    if (channel.control.containment.own_tmp) tmp_ = File("/tmp", O_RDONLY | O_DIRECTORY);
    open_input();
}

void Workspace::attach_stdin() const {
    if (settings_.input_on_stdin)
        sys(SYS_dup2, File(settings_.input_path.c_str()).fd(), STDIN_FILENO);
}

void Workspace::prepare(std::span<const std::uint8_t> input) {
    if (fingerprint() != clean_fingerprint_) rebuild();
    input_size_ = SIZE_MAX;
    write_input(input);
}

bool Workspace::move_descriptors(int lowest) {
    lowest_descriptor_ = lowest;
    return folder_.move_to(lowest) && tmp_.move_to(lowest) && input_.move_to(lowest);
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
    const std::array<timespec, 2> times{kInputTime, kInputTime};
    sys(SYS_utimensat, input_.fd(), nullptr, times.data(), 0);
    if (settings_.input_on_stdin) sys(SYS_lseek, STDIN_FILENO, 0, SEEK_SET);
}

bool Workspace::input_was_read() const {
    if (input_.status().st_atim.tv_sec != kInputTime.tv_sec) return true;
    return settings_.input_on_stdin && sys(SYS_lseek, STDIN_FILENO, 0, SEEK_CUR) > 0;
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
    for_each_folder([&](const File& folder, std::string_view) {
        sum += folder.status().st_mode;
        folder.for_each_entry([&](std::string_view name, std::uint64_t inode) {
            for (const char letter : name) inode = (inode * 131) + letter;
            sum += inode;
        });
    });
    // The size of a folder in memory counts its entries, and those that it started with cannot go.
    if (tmp_) {
        const struct stat tmp = tmp_.status();
        sum += (tmp.st_size << 16) + tmp.st_mode;
    }

    struct stat input{};
    sys(SYS_lstat, settings_.input_path.c_str(), &input);
    return (sum * 131) + (input.st_ino << 20) + (input.st_nlink << 16) + input.st_mode;
}

void Workspace::rebuild() {
    sys(SYS_fchmod, folder_.fd(), S_IRWXU);
    if (folder_.status().st_nlink == 0) sys(SYS_exit_group, 1);  // Only a new warden can mend that.

    if (tmp_) sweep_tmp();
    const std::uint64_t input_inode = input_.status().st_ino;
    // The folders on the way to the input stay, since a fork server may be in one.
    for_each_folder([&](const File& folder, std::string_view next) {
        folder.for_each_entry([&](const char* name, std::uint64_t inode) {
            struct stat entry{};
            if (name == next) sys(SYS_newfstatat, folder.fd(), name, &entry, AT_SYMLINK_NOFOLLOW);
            const bool is_last = next.end() == settings_.input_path.view().end();
            if (!is_last && S_ISDIR(entry.st_mode)) {
                sys(SYS_fchmodat, folder.fd(), name, S_IRWXU);
            } else if (!is_last || name != next || inode != input_inode) {
                remove_tree(folder.fd(), name);
            }
        });
    });
    // Standard input stays on the old file: a fork server has it open and cannot be given another.
    if (!settings_.input_on_stdin) open_input();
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
            remove_tree(tmp_.fd(), name);
        }
    });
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
