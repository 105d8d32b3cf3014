#include "tracer/serve/open_files.h"

#include <unistd.h>

#include <span>

#include "tracer/serve/memory_map.h"

namespace branchfuzz::serve {

OpenFiles::OpenFiles(const abi::Channel& channel, pid_t pid) {
    const long process = pid != 0 ? sys(SYS_pidfd_open, pid, 0) : -1;
    for_each_descriptor(pid, [&](int number) {
        if (count_ == files_.size()) return;
        const int fd =
            pid != 0 ? static_cast<int>(sys(SYS_pidfd_getfd, process, number, 0)) : number;
        struct stat status{};
        sys(SYS_fstat, fd, &status);
        // Writing the input rewinds it.
        const bool is_input = number == STDIN_FILENO && channel.settings.input_on_stdin;
        const bool is_stream = is_input || (number <= STDERR_FILENO && S_ISCHR(status.st_mode));
        files_[count_++] = {fd, static_cast<int>(sys(SYS_fcntl, fd, F_GETFL)),
                            is_stream ? -1 : sys(SYS_lseek, fd, 0, SEEK_CUR)};
    });
    if (process >= 0) sys(SYS_close, process);
}

void OpenFiles::put_back() const {
    for (const OpenFile& file : std::span(files_).first(count_)) {
        if (file.offset >= 0) sys(SYS_lseek, file.fd, file.offset, SEEK_SET);
        sys(SYS_fcntl, file.fd, F_SETFL, file.flags);
    }
}

}  // namespace branchfuzz::serve
