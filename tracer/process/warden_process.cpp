#include "tracer/process/warden_process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <memory>

#include "tracer/base/files.h"
#include "tracer/base/spawn.h"
#include "tracer/base/text.h"

namespace branchfuzz {

bool WardenProcess::has_exited() const {
    siginfo_t ended{};
    waitid(P_PID, pid_, &ended, WEXITED | WNOHANG | WNOWAIT);
    // A thread that traces it would hear of its stops too.
    return ended.si_pid != 0 && ended.si_code != CLD_TRAPPED;
}

void WardenProcess::start(int output, int errors, int extra) {
    const std::uint32_t snapshot_before = channel_.control.snapshot_before;
    std::construct_at(&channel_.control)->snapshot_before = snapshot_before;
    channel_.survey.program_count = 0;
    channel_.refusal.assign({});
    std::array<int, 2> pipe_ends{};
    if (pipe2(pipe_ends.data(), O_CLOEXEC) != 0) {
        throw Error("cannot create a pipe: {}.\nRaise `ulimit -n`, or lower -j.", errno_text());
    }
    const Descriptor wardens_end(pipe_ends[0]);
    lifeline_ = Descriptor(pipe_ends[1]);
    const Descriptor no_input(open("/dev/null", O_RDONLY | O_CLOEXEC));
    std::vector descriptors{no_input.get(), output, errors, wardens_end.get()};
    if (extra >= 0) descriptors.push_back(extra);
    const fs::path warden = helper_path("branchfuzz-warden");
    pid_ = spawn(warden, {warden.filename(), std::to_string(memory_.id())}, descriptors);
}

void WardenProcess::release() {
    write_all(lifeline_.get(), as_bytes("+"), "the pipe to the warden");
}

void WardenProcess::stop() {
    if (pid_ == 0) return;
    lifeline_ = {};
    // It may have been stopped, and may be so again before it has ended.
    for (int status = 0;;) {
        kill(pid_, SIGCONT);
        if (waitpid(pid_, &status, WUNTRACED) < 0 ? errno != EINTR : !WIFSTOPPED(status)) break;
    }
    pid_ = 0;
}

LastWords::LastWords() : file_(memfd_create("stderr", MFD_CLOEXEC)) {}

std::string LastWords::line() const {
    constexpr std::size_t kLongest = 400;
    std::string text(as_text(read_file(fmt::format("/proc/self/fd/{}", file_.get()), 1 << 16)));
    text.erase(text.find_last_not_of('\n') + 1);
    return printable(text.substr(text.rfind('\n') + 1, kLongest));
}

}  // namespace branchfuzz
