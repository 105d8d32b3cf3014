#include "tracer/process/warden/borrowed_file.h"

#include <sys/file.h>

#include <cerrno>
#include <cstdio>

#include "tracer/serve/file.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::warden {
namespace {

namespace fs = std::filesystem;

fs::path mark_of(const fs::path& path) {
    return path.native() + ".branchfuzz-lock";
}

struct stat status_of(const Descriptor& file) {
    struct stat status{};
    fstat(file.get(), &status);
    return status;
}

[[noreturn]] void refuse_path(abi::Channel& channel, const fs::path& path) {
    serve::refuse(channel,
                  {"cannot put the inputs at ", path.native(), ": ", serve::error_text(-errno),
                   ".\nGive -f a path in a folder that you can write to."});
}

}  // namespace

BorrowedFile::BorrowedFile(abi::Channel& channel, const fs::path& path)
    : path_(path), aside_(path.native() + ".branchfuzz-original"), mark_path_(mark_of(path)) {
    // The last borrower may be giving it back just now.
    for (struct stat mark{}; mark.st_nlink == 0 || mark.st_size == 0; mark = status_of(mark_)) {
        mark_ = {};
        mark_ =
            Descriptor(open(mark_path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
        if (!mark_) refuse_path(channel, path_);
        const bool is_first = flock(mark_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
        if (is_first && status_of(mark_).st_nlink != 0) move_aside(channel);
        flock(mark_.get(), LOCK_SH);
    }
}

void BorrowedFile::move_aside(abi::Channel& channel) const {
    struct stat there{};
    // After a kill the last input may still be there, or the user may have put a file in its place.
    const bool was_lent = status_of(mark_).st_size != 0;
    if (lstat(path_.c_str(), &there) == 0 &&
        (!was_lent || (there.st_size != 0 && there.st_mtime != abi::kInputDate))) {
        if (struct stat ignored{}; lstat(aside_.c_str(), &ignored) == 0) {
            serve::refuse(
                channel,
                {"a killed branchfuzz has left your file as ", aside_.native(), ", and ",
                 path_.native(),
                 " has been written since.\nKeep the one that you want, and remove the other."});
        }
        if (rename(path_.c_str(), aside_.c_str()) != 0) refuse_path(channel, path_);
    }
    const Descriptor input(open(path_.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644));
    if (ftruncate(mark_.get(), 1) != 0) refuse_path(channel, path_);
}

BorrowedFile::~BorrowedFile() {
    flock(mark_.get(), LOCK_UN);
    const bool is_last = flock(mark_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
    if (!is_last || status_of(mark_).st_nlink == 0) return;
    serve::remove_tree(AT_FDCWD, path_.c_str());
    // In this order, a kill never leaves the user's file where it could pass for an input.
    if (ftruncate(mark_.get(), 0) == 0) rename(aside_.c_str(), path_.c_str());
    unlink(mark_path_.c_str());
}

bool BorrowedFile::is_lent(const fs::path& path) {
    return access(mark_of(path).c_str(), F_OK) == 0;
}

}  // namespace branchfuzz::warden
