#include "tracer/serve/file.h"

#include <sys/file.h>

#include <cerrno>
#include <charconv>

#include "tracer/abi/text.h"

namespace branchfuzz::serve {

// A tree can be deeper than any stack, so there is no recursion: the folders found inside are
// renamed up into the top one, which is swept until it is empty.
void remove_tree(int folder, const char* name) {
    if (sys(SYS_unlinkat, folder, name, 0) != -EISDIR) return;
    sys(SYS_fchmodat, folder, name, S_IRWXU);
    const File top(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    for (bool progress = true; progress;) {
        progress = false;
        top.for_each_entry([&](const char* entry, std::uint64_t) {
            long result = sys(SYS_unlinkat, top.fd(), entry, 0);
            if (result == -EISDIR) {
                sys(SYS_fchmodat, top.fd(), entry, S_IRWXU);
                const File inner(top.fd(), entry, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
                inner.for_each_entry([&](const char* child, std::uint64_t inode) {
                    if (sys(SYS_unlinkat, inner.fd(), child, 0) != -EISDIR) return;
                    abi::Text<40> lifted{};
                    lifted.append(".lifted-");
                    lifted.append(Digits(inode).view());
                    sys(SYS_fchmodat, inner.fd(), child, S_IRWXU);
                    sys(SYS_renameat, inner.fd(), child, top.fd(), lifted.c_str());
                });
                result = sys(SYS_unlinkat, top.fd(), entry, AT_REMOVEDIR);
            }
            progress = progress || result == 0;
        });
    }
    sys(SYS_unlinkat, folder, name, AT_REMOVEDIR);
}

void release_locks(int fd) {
    const struct flock whole{.l_type = F_UNLCK};
    sys(SYS_flock, fd, LOCK_UN);
    sys(SYS_fcntl, fd, F_SETLK, &whole);
    sys(SYS_fcntl, fd, F_OFD_SETLK, &whole);
    sys(SYS_fcntl, fd, F_SETLEASE, F_UNLCK);
}

Digits::Digits(std::uint64_t value, int base) {
    std::to_chars(text_.data(), &text_.back(), value, base);
}

}  // namespace branchfuzz::serve
