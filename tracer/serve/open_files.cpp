#include "tracer/serve/open_files.h"

#include <unistd.h>

#include <charconv>
#include <cstring>
#include <span>

#include "tracer/serve/memory_map.h"

namespace branchfuzz::serve {

OpenFiles::OpenFiles(pid_t pid) {
    const File list = open_proc(pid, "fd", O_RDONLY | O_DIRECTORY);
    const long process = pid != 0 ? sys(SYS_pidfd_open, pid, 0) : -1;
    list.for_each_entry([&](const char* name, std::uint64_t) {
        int fd = 0;
        std::from_chars(name, name + std::strlen(name), fd);
        if (fd <= STDERR_FILENO || (pid == 0 && fd == list.fd()) || count_ == positions_.size())
            return;
        if (pid != 0) fd = static_cast<int>(sys(SYS_pidfd_getfd, process, fd, 0));
        const long offset = sys(SYS_lseek, fd, 0, SEEK_CUR);
        if (offset >= 0) positions_[count_++] = {fd, offset};
    });
    if (process >= 0) sys(SYS_close, process);
}

void OpenFiles::rewind() const {
    for (const Position& position : std::span(positions_.data(), count_)) {
        sys(SYS_lseek, position.fd, position.offset, SEEK_SET);
    }
}

}  // namespace branchfuzz::serve
