#include "tracer/base/spawn.h"

#include <fcntl.h>
#include <spawn.h>

#include "tracer/base/error.h"
#include "tracer/base/files.h"

namespace branchfuzz {

pid_t spawn(const fs::path& program, const std::vector<std::string>& arguments,
            std::span<const int> descriptors, const std::vector<std::string>& environment) {
    const int count = static_cast<int>(descriptors.size());
    // Copies above the range, so that putting one in place cannot overwrite another.
    std::vector<Descriptor> copies;
    for (const int fd : descriptors) {
        if (!copies.emplace_back(fcntl(fd, F_DUPFD_CLOEXEC, count)))
            throw Error("cannot start {}: {}.\nRaise `ulimit -n`, or lower -j.", shown(program),
                        errno_text());
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < count; ++fd)
        posix_spawn_file_actions_adddup2(&actions, copies[fd].get(), fd);
    posix_spawn_file_actions_addclosefrom_np(&actions, count);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

    pid_t pid = 0;
    const int error = posix_spawn(&pid, program.c_str(), &actions, &attributes,
                                  to_argv(arguments).data(), to_argv(environment).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw Error("cannot start {}: {}.", shown(program), errno_text(error));
    return pid;
}

fs::path helper_path(const std::string& name) {
    const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
    fs::path path = prefix / "libexec" / "branchfuzz" / name;
    if (access(path.c_str(), X_OK) != 0) {
        throw Error(
            "cannot use {}: {}.\nKeep bin/ and libexec/ together, as the build leaves them.",
            shown(path), errno_text());
    }
    return path;
}

}  // namespace branchfuzz
