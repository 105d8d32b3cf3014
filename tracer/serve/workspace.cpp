#include "tracer/serve/workspace.h"

#include <unistd.h>

#include <cerrno>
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

// It covers the input's folder too, which is another one if `-f` has a slash in it.
std::uint64_t Workspace::fingerprint() const {
    std::uint64_t sum = folder_.status().st_mode;
    const auto add = [&](const char* name, std::uint64_t inode) {
        for (const char letter : std::string_view(name)) inode = (inode * 131) + letter;
        sum += inode;
    };
    folder_.for_each_entry(add);
    // The size of a folder in memory counts its entries, and those that it started with cannot go.
    if (tmp_) {
        const struct stat tmp = tmp_.status();
        sum += (tmp.st_size << 16) + tmp.st_mode;
    }

    struct stat input{};
    sys(SYS_lstat, settings_.input_path.c_str(), &input);
    const std::string_view path = settings_.input_path.view();
    const std::string_view scratch = settings_.scratch_folder.view();
    if (path.starts_with(scratch) && path.rfind('/') > scratch.size()) {
        abi::Path parent{};
        parent.assign(path.substr(0, path.rfind('/')));
        File(parent.c_str(), O_RDONLY | O_DIRECTORY).for_each_entry(add);
    }
    return (sum * 131) + (input.st_ino << 20) + (input.st_nlink << 16) + input.st_mode;
}

void Workspace::rebuild() {
    sys(SYS_fchmod, folder_.fd(), S_IRWXU);
    if (folder_.status().st_nlink == 0) sys(SYS_exit_group, 1);  // Only a new warden can mend that.

    if (tmp_) sweep_tmp();
    const std::uint64_t input_inode = input_.status().st_ino;
    folder_.for_each_entry([&](const char* name, std::uint64_t inode) {
        const bool is_input = inode == input_inode && settings_.input_path.view().ends_with(name);
        if (!is_input) remove_tree(folder_.fd(), name);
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
