#include "tracer/base/files.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "tracer/base/error.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

[[noreturn]] void fail_to_read(const fs::path& path) {
    throw Error("cannot read {}: {}.", shown(path), errno_text());
}

[[noreturn]] void fail_to_write(const fs::path& path) {
    if (errno == ENOSPC || errno == EDQUOT) {
        throw DiskFull("cannot write {}: {}.\nFree some space and run the command again.",
                       shown(path), errno_text());
    }
    if (errno == EPIPE) throw ReaderGone("cannot write {}: its reader has gone.", shown(path));
    throw Error("cannot write {}: {}.\nChoose a place that you can write to.", shown(path),
                errno_text());
}

}  // namespace

std::string shown(const fs::path& path) {
    return printable(path.native());
}

Bytes read_file(const fs::path& path, std::size_t limit) {
    constexpr std::size_t kChunk = 16 << 10;
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status{};
    if (!file || fstat(file.get(), &status) != 0) fail_to_read(path);
    // The size is only a hint: a pipe or a file in /proc has none, and a file may grow.
    Bytes bytes(std::min<std::size_t>(status.st_size, limit));
    std::array<std::uint8_t, kChunk> more;
    std::size_t size = 0;
    for (ssize_t got = 1; got != 0 && size < limit;) {
        const bool has_room = size < bytes.size();
        const std::span room = has_room ? std::span(bytes).subspan(size)
                                        : std::span(more).first(std::min(kChunk, limit - size));
        got = read(file.get(), room.data(), room.size());
        if (got < 0 && errno != EINTR) fail_to_read(path);
        if (got < 0) continue;
        if (!has_room) bytes.insert(bytes.end(), room.begin(), room.begin() + got);
        size += got;
    }
    bytes.resize(size);
    return bytes;
}

Descriptor open_for_writing(const fs::path& path, int flags) {
    Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0644));
    if (!file) fail_to_write(path);
    return file;
}

void write_all(int fd, ByteView bytes, const fs::path& path) {
    while (!bytes.empty()) {
        const ssize_t written = write(fd, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR) fail_to_write(path);
        bytes = bytes.subspan(std::max<ssize_t>(written, 0));
    }
}

void make_folders(const fs::path& path) {
    std::error_code error;
    fs::create_directories(path, error);
    errno = error.value();
    if (error) fail_to_write(path);
}

void stage_file(const fs::path& path, const std::function<void(int fd)>& fill,
                const fs::path& staging, Outlives outlives) {
    // What is left there may be a link to a file that must not be written.
    unlink(staging.c_str());
    const Descriptor file = open_for_writing(staging, O_EXCL);
    fill(file.get());
    if (outlives == Outlives::machine && fdatasync(file.get()) != 0 && errno != EINVAL)
        fail_to_write(path);
    // A network file system reports a full disk only when a descriptor is closed.
    if (close(fcntl(file.get(), F_DUPFD_CLOEXEC, 0)) != 0 && errno != EBADF) fail_to_write(path);
}

void rename_file(const fs::path& from, const fs::path& to) {
    if (rename(from.c_str(), to.c_str()) != 0) fail_to_write(to);
}

void flush_folder(const fs::path& folder) {
    const Descriptor opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (opened) fsync(opened.get());
}

void flush_file_system(const fs::path& folder) {
    const Descriptor opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!opened || syncfs(opened.get()) != 0) fail_to_write(folder);
}

void write_by_rename(const fs::path& path, const std::function<void(int fd)>& fill,
                     const fs::path& staging, Outlives outlives) {
    stage_file(path, fill, staging, outlives);
    rename_file(staging, path);
    if (outlives == Outlives::machine) flush_folder(path.parent_path());
}

bool is_within(const fs::path& path, const fs::path& folder) {
    const fs::path inside = path.lexically_relative(folder);
    return !inside.empty() && *inside.begin() != "..";
}

bool is_users_own(const fs::path& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 && status.st_uid == geteuid();
}

fs::path user_folder(const char* variable, const fs::path& below_home) {
    const char* const given = std::getenv(variable);
    if (given != nullptr && given[0] == '/') return fs::path(given) / "branchfuzz";
    const char* const home = std::getenv("HOME");
    const passwd* const user = home == nullptr ? getpwuid(geteuid()) : nullptr;
    if (home == nullptr && user == nullptr) return {};
    return (home != nullptr ? home : user->pw_dir) / below_home / "branchfuzz";
}

void write_by_rename(const fs::path& path, ByteView bytes, const fs::path& staging,
                     Outlives outlives) {
    write_by_rename(path, [&](int fd) { write_all(fd, bytes, path); }, staging, outlives);
}

}  // namespace branchfuzz
