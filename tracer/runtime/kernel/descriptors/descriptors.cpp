#include "tracer/runtime/kernel/descriptors/descriptors.h"

#include <linux/magic.h>
#include <poll.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "tracer/serve/file.h"

namespace branchfuzz::runtime {
namespace {

using Kind = Descriptor::Kind;

constexpr Descriptor kClosedDescriptor;

Kind kind_of_device(int fd, dev_t device) {
    if (device == makedev(1, 8) || device == makedev(1, 9)) return Kind::random;
    if (device == makedev(1, 3) && (sys(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
        return Kind::null;
    return major(device) == 1 ? Kind::file : Kind::other;
}

}  // namespace

const Descriptor& Descriptors::peek(int fd) const {
    return static_cast<std::size_t>(fd) < table_.size() ? table_[fd] : kClosedDescriptor;
}

Descriptor& Descriptors::examine(int fd) {
    Descriptor found = peek(fd);
    const bool has_identity = found.kind == Kind::pipe || found.kind == Kind::socket;
    if (found.kind > Kind::unexamined && (!has_identity || found.identity.inode != 0))
        return table_[fd];
    struct stat status{};
    if (is_own(fd) || sys(SYS_fstat, fd, &status) != 0) return unremembered_ = {};
    if (!has_identity) found.kind = kind_of(fd, status);
    found.identity = FileIdentity::of(status);
    set(fd, found);
    return fd < end() ? table_[fd] : unremembered_ = found;
}

Kind Descriptors::kind_of(int fd, const struct stat& status) {
    if (S_ISSOCK(status.st_mode)) {
        note_outside();
        return Kind::socket;
    }
    if (S_ISFIFO(status.st_mode)) {
        struct statfs system{};
        sys(SYS_fstatfs, fd, &system);
        if (system.f_type != PIPEFS_MAGIC) note_outside();
        return Kind::pipe;
    }
    const bool is_file =
        S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || S_ISLNK(status.st_mode);
    const Kind kind = S_ISCHR(status.st_mode) ? kind_of_device(fd, status.st_rdev)
                      : is_file               ? Kind::file
                                              : Kind::other;
    if (kind == Kind::other) note_outside();
    return kind;
}

void Descriptors::set(int fd, const Descriptor& descriptor) {
    if (fd >= end() && descriptor.kind == Kind::closed) return;
    while (fd >= end() && !table_.is_full()) table_.add({});
    if (fd < end()) table_[fd] = descriptor;
    has_lost_track_ = has_lost_track_ || fd >= end();
}

int Descriptors::find(Kind kind, int object) const {
    const Descriptor* const found = std::ranges::find_if(
        table_, [&](const Descriptor& held) { return held.kind == kind && held.object == object; });
    return found != table_.end() ? static_cast<int>(found - table_.begin()) : -1;
}

bool is_nonblocking(int fd) {
    return (sys(SYS_fcntl, fd, F_GETFL) & O_NONBLOCK) != 0;
}

short poll_now(int fd, short events) {
    pollfd asked{fd, events, 0};
    while (sys(SYS_poll, &asked, 1, 0) == -EINTR) {
    }
    return asked.revents;
}

abi::Text<40> link_to(int fd) {
    abi::Text<40> link{};
    link.append("/proc/thread-self/fd/");
    link.append(serve::Digits(fd).view());
    return link;
}

bool read_link(const char* link, abi::Path& target) {
    std::array<char, PATH_MAX> text;
    const long size = sys(SYS_readlink, link, text.data(), text.size());
    return size > 0 && target.assign({text.data(), static_cast<std::size_t>(size)});
}

}  // namespace branchfuzz::runtime
