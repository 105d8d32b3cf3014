#include "tracer/runtime/kernel/descriptors/file_calls.h"

#include <fcntl.h>

#include "tracer/runtime/kernel/descriptors/descriptor_calls.h"
#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/process/proc_files.h"

namespace branchfuzz::runtime::files {
namespace {

std::uint64_t open_flags(const Call& call) {
    if (call.number == SYS_creat) return O_CREAT | O_WRONLY | O_TRUNC;
    std::uint64_t flags = call.args[path_index(call) + 1];
    if (call.number == SYS_openat2 && !read_guest(call.args[2], flags)) return 0;
    return flags;
}

bool names_device(const Call& call) {
    abi::Path path;
    return read_guest_path(call.args[path_index(call)], path) == 0 &&
           path.view().starts_with("/dev/") && !path.view().starts_with("/dev/shm/");
}

bool would_wait_for_other_end(const Call& call, std::uint64_t flags) {
    const std::size_t path = path_index(call);
    struct stat status{};
    return (flags & (O_NONBLOCK | O_PATH | O_DIRECTORY | O_EXCL)) == 0 &&
           (flags & O_ACCMODE) != O_RDWR &&
           sys(SYS_newfstatat, call.folder_of(path), call.args[path], &status, 0) == 0 &&
           S_ISFIFO(status.st_mode);
}

/// Linux guards only the runtime's file so.
bool would_write_own_program(const Call& call, std::uint64_t flags) {
    const std::size_t path = path_index(call);
    struct stat file{};
    struct stat program{};
    return (flags & O_ACCMODE) != O_RDONLY && (flags & (O_EXCL | O_PATH)) == 0 &&
           sys(SYS_newfstatat, call.folder_of(path), call.args[path], &file, 0) == 0 &&
           (file.st_mode & S_IXUSR) != 0 &&
           sys(SYS_stat, call.kernel.surroundings().program.c_str(), &program) == 0 &&
           FileIdentity::of(file) == FileIdentity::of(program);
}

/// Whether a FIFO that is open for reading, without blocking, has or has had a writer.
bool has_met_writer(int fd) {
    char none = 0;
    return poll_now(fd, POLLIN) != 0 || sys(SYS_read, fd, &none, 1) == -EAGAIN;
}

/// Two threads that take turns can open a FIFO's two ends only if neither blocks in Linux.
long open_fifo(Call& call, std::uint64_t flags) {
    std::uint64_t& opened = call.thread.wait.progress;
    const std::size_t path = path_index(call);
    call.kernel.descriptors().note_outside();
    long fd = static_cast<long>(opened) - 1;
    if (opened == 0)
        fd = descriptors::note_new(call.kernel, sys(SYS_openat, call.folder_of(path),
                                                    call.args[path], flags | O_NONBLOCK, 0));
    if (fd < 0) return fd == -ENXIO ? wait_for(call, Wait::For::change, kRestartable) : fd;
    if (std::exchange(opened, fd + 1) == 0) call.kernel.scheduler().note_event();
    if ((flags & O_ACCMODE) == O_RDONLY && !has_met_writer(static_cast<int>(fd))) {
        const long result = wait_for(call, Wait::For::change, kRestartable);
        if (result == kBlocked) return result;
        sys(SYS_close, fd);
        call.kernel.descriptors().set(static_cast<int>(fd), {});
        return result;
    }
    sys(SYS_fcntl, fd, F_SETFL, flags);
    return fd;
}

}  // namespace

std::size_t path_index(const Call& call) {
    return std::ranges::find_if(call.row.arguments, &Argument::is_path) -
           call.row.arguments.begin();
}

long read_guest_path(Address address, abi::Path& path) {
    std::array<char, PATH_MAX> text;
    // A short piece at a time, and none over the end of a page, since a fault is slow.
    constexpr std::size_t kPiece = 256;
    for (std::size_t size = 0; size < text.size();) {
        const std::size_t piece =
            std::min(kPiece - ((address + size) % kPiece), text.size() - size);
        if (!read_guest(address + size, &text[size], piece)) return -EFAULT;
        const std::size_t length = strnlen(&text[size], piece);
        size += length;
        if (length < piece) return path.assign({text.data(), size}) ? 0 : -ENAMETOOLONG;
    }
    return -ENAMETOOLONG;
}

long open(Call& call) {
    const std::uint64_t flags = open_flags(call);
    if (call.proc_file != ProcFile::none && call.proc_file != ProcFile::exe)
        return open_proc_file(call, flags);
    if (would_write_own_program(call, flags)) return -ETXTBSY;
    const bool is_alone = may_block(call);
    if (call.thread.wait.progress != 0 || (!is_alone && would_wait_for_other_end(call, flags)))
        return open_fifo(call, flags);
    const long fd = descriptors::note_new(call.kernel, is_alone ? pass_blocking(call) : pass(call));
    // Reads look for a random device only among the descriptors that have been examined.
    if (fd >= 0 && names_device(call)) call.kernel.descriptors().examine(static_cast<int>(fd));
    return fd;
}

Undo undo_open(const Call& call) {
    if ((open_flags(call) & (O_ACCMODE | O_CREAT | O_TRUNC)) == 0) return Undo::opening;
    if (call.proc_file == ProcFile::comm) return Undo::opening;
    return call.proc_file != ProcFile::none && call.proc_file != ProcFile::open_file ? Undo::unknown
                                                                                     : Undo::files;
}

long stat(Call& call) {
    return call.kernel.run().dates.show(call, pass(call));
}

long readlink(Call& call) {
    const std::size_t path = path_index(call);
    const std::optional<std::string_view> target = proc_link_target(call);
    if (!target) return pass(call);
    const int capacity = call.number_at(path + 2);
    if (capacity <= 0) return -EINVAL;
    const std::size_t size = std::min<std::size_t>(target->size(), capacity);
    return write_guest(call.args[path + 1], target->begin(), size) ? static_cast<long>(size)
                                                                   : -EFAULT;
}

long chdir(Call& call) {
    const long result = pass(call);
    if (result != 0) return result;
    ProcessFacts& facts = call.kernel.facts();
    const bool has_path = call.number == SYS_chdir;
    const Descriptor& folder = call.kernel.descriptors().peek(has_path ? -1 : call.fd());
    facts.proc_folder = has_path ? call.proc_file : folder.proc_file;
    facts.proc_thread = has_path ? call.proc_thread : folder.object;
    return 0;
}

long getdents64(Call& call) {
    const ProcFile listed = call.kernel.descriptors().peek(call.fd()).proc_file;
    if (listed == ProcFile::threads) return list_threads(call);
    return listed == ProcFile::descriptors ? list_descriptors(call) : pass(call);
}

long lseek(Call& call) {
    const long result = pass(call);
    if (result >= 0 && call.kernel.descriptors().peek(call.fd()).proc_file == ProcFile::threads)
        call.kernel.descriptors().examine(call.fd()).object = static_cast<int>(result);
    return result;
}

}  // namespace branchfuzz::runtime::files
