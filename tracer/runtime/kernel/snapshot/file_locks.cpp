#include "tracer/runtime/kernel/snapshot/file_locks.h"

#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "tracer/runtime/kernel/snapshot/fd_info.h"

namespace branchfuzz::runtime {

using abi::sys;

void FileLocks::capture() {
    serve::for_each_descriptor(0, [&](int fd) { capture(fd); });
}

void FileLocks::capture(int fd) {
    const std::size_t before = locks_.size();
    // lock: 1: POSIX ADVISORY WRITE pid device:inode first last, where `last` may be EOF.
    for_each_info(fd, "lock:", [&](InfoLine line) {
        line.word();
        const std::string_view kind = line.word();
        line.word();
        const short type = line.word() == "WRITE" ? F_WRLCK : F_RDLCK;
        const auto first = static_cast<off_t>(line.number(2));
        const std::string_view last = line.word();
        const off_t size =
            last == "EOF" ? 0 : static_cast<off_t>(InfoLine(last).number(0)) + 1 - first;
        const int command = kind == "POSIX" ? F_SETLKW : kind == "OFDLCK" ? F_OFD_SETLKW : 0;
        if ((command != 0 || kind == "FLOCK") && !locks_.is_full())
            locks_.add({fd, command, {type, SEEK_SET, first, size, 0}});
    });
    if (locks_.size() != before) serve::release_locks(fd);
}

void FileLocks::take_all() const {
    for (const Lock& lock : locks_) {
        const int whole = lock.range.l_type == F_WRLCK ? LOCK_EX : LOCK_SH;
        lock.command != 0 ? sys(SYS_fcntl, lock.fd, lock.command, &lock.range)
                          : sys(SYS_flock, lock.fd, whole);
    }
}

}  // namespace branchfuzz::runtime
