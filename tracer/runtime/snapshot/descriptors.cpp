#include "tracer/runtime/snapshot/descriptors.h"

#include <sys/sysmacros.h>
#include <unistd.h>

#include <bit>

#include "tracer/serve/memory_map.h"

namespace branchfuzz::runtime {
namespace {

using abi::sys;

template <typename Visit>
void for_each_in(std::uint64_t set, Visit visit) {
    for (; set != 0; set &= set - 1) visit(std::countr_zero(set));
}

}  // namespace

bool Descriptors::is_null_device(int fd) {
    struct stat status{};
    return sys(SYS_fstat, fd, &status) == 0 && S_ISCHR(status.st_mode) &&
           status.st_rdev == makedev(1, 3);
}

bool Descriptors::capture() {
    bool can_share = true;
    serve::for_each_descriptor(0, [&](int fd) {
        struct stat status{};
        sys(SYS_fstat, fd, &status);
        if (fd > STDERR_FILENO && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
            can_share = false;
        fits_ = fits_ && fd < kGuestLimit;
        open_ |= bit(fd);
        if (sys(SYS_fcntl, fd, F_GETFD) == FD_CLOEXEC) close_on_exec_ |= bit(fd);
        if (is_null_device(fd) && (sys(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
            null_ |= bit(fd);
    });
    return can_share;
}

bool Descriptors::back_up() {
    bool has_room = fits_;
    for_each_in(open_, [&](int fd) {
        backups_[fd] = static_cast<int>(sys(SYS_fcntl, fd, F_DUPFD_CLOEXEC, kOwnStart));
        has_room = has_room && backups_[fd] >= 0;
    });
    return has_room;
}

void Descriptors::close_backups() {
    for_each_in(open_, [&](int fd) { sys(SYS_close, std::exchange(backups_[fd], -1)); });
}

bool Descriptors::note_change(std::uint64_t fd) {
    changed_ |= bit(fd);
    return static_cast<int>(fd) < kGuestLimit;
}

void Descriptors::restore() {
    for_each_in(changed_ & ~open_, [](int fd) { sys(SYS_close, fd); });
    for_each_in(changed_ & open_, [&](int fd) {
        sys(SYS_dup3, backups_[fd], fd, (close_on_exec_ & bit(fd)) != 0 ? O_CLOEXEC : 0);
    });
    changed_ = 0;
}

}  // namespace branchfuzz::runtime
