#include "tracer/runtime/kernel/process/proc_files.h"

#include <dirent.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/statfs.h>

#include <charconv>

#include "tracer/runtime/kernel/descriptors/buffers.h"
#include "tracer/runtime/kernel/descriptors/descriptor_calls.h"
#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/process/proc_paths.h"
#include "tracer/runtime/kernel/process/proc_texts.h"

namespace branchfuzz::runtime {
namespace {

constexpr std::size_t kNameOffset = offsetof(dirent64, d_name);

bool is_under_proc(int fd) {
    struct statfs system{};
    return sys(SYS_fstatfs, fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

void fill(Kernel& kernel, const Descriptor& descriptor, int fd) {
    const ProcFile file = descriptor.proc_file;
    // A process can get other mounts only by calls that are not modelled.
    const bool is_kept = (file == ProcFile::mounts || file == ProcFile::mountinfo) &&
                         !kernel.facts().needs_real_exec;
    KeptMounts& kept = kernel.run().mounts[file == ProcFile::mounts ? 0 : 1];
    if (is_kept && kept.write_to(fd)) return;
    rewrite_proc_text(kernel, file, kernel.scheduler().find(descriptor.object),
                      open_original(file, descriptor.object).fd(), fd);
    if (is_kept) kept.keep(fd);
}

long rename_thread(Call& call, pid_t tid) {
    Thread* const thread = call.kernel.scheduler().find(tid != 0 ? tid : call.kernel.facts().id);
    Buffers buffers(call);
    if (thread == nullptr || buffers.error() != 0 || buffers.size() == 0)
        return thread == nullptr ? -ESRCH : buffers.error();
    std::array<char, 16> name{};
    const iovec& text = buffers.parts()[0];
    if (!read_guest(abi::to_word(text.iov_base), name.data(),
                    std::min(text.iov_len, name.size() - 1)))
        return -EFAULT;
    thread->name = name;
    return static_cast<long>(buffers.size());
}

}  // namespace

long open_proc_file(Call& call, std::uint64_t flags) {
    const ProcFile file = call.proc_file;
    const bool is_text = is_rewritten(file) && (flags & O_PATH) == 0;
    if (is_text && file != ProcFile::comm && (flags & O_ACCMODE) != O_RDONLY) return -EACCES;
    const long opened =
        is_text ? sys(SYS_memfd_create, "proc", (flags & O_CLOEXEC) != 0 ? MFD_CLOEXEC : 0)
                : pass(call);
    if (opened < 0) return opened;
    const auto fd = static_cast<int>(opened);
    // A link in `fd` or `cwd` leads out again, to a file of any kind.
    if (file >= ProcFile::open_file && !is_under_proc(fd))
        return descriptors::note_new(call.kernel, fd);
    descriptors::note_new(call.kernel, fd, Descriptor::Kind::proc, call.proc_thread);
    call.kernel.descriptors().examine(fd).proc_file = file;
    return fd;
}

void prepare_proc_read(Call& call, const Descriptor& descriptor) {
    const bool has_offset = call.number != SYS_read && call.number != SYS_readv;
    const long position = sys(SYS_lseek, call.fd(), 0, SEEK_CUR);
    if (!is_rewritten(descriptor.proc_file) || (has_offset ? call.args[3] : position) != 0) return;
    if (descriptor.proc_file <= ProcFile::smaps) call.kernel.supervisor().reveal_memory();
    sys(SYS_ftruncate, call.fd(), 0);
    sys(SYS_lseek, call.fd(), 0, SEEK_SET);
    fill(call.kernel, descriptor, call.fd());
    sys(SYS_lseek, call.fd(), position, SEEK_SET);
}

std::optional<std::string_view> proc_link_target(const Call& call) {
    if (call.proc_file == ProcFile::exe) return call.kernel.surroundings().program.view();
    if (call.proc_file != ProcFile::own_link) return std::nullopt;
    static abi::Text<40> target;
    target.assign(serve::Digits(call.kernel.facts().id).view());
    if (call.proc_thread != 0) {
        target.append("/task/");
        target.append(serve::Digits(call.proc_thread).view());
    }
    return target.view();
}

long write_proc_file(Call& call, const Descriptor& descriptor) {
    if (descriptor.proc_file == ProcFile::comm) return rename_thread(call, descriptor.object);
    const bool has_offset = call.number != SYS_write && call.number != SYS_writev;
    const Address start = has_offset ? call.args[3] : sys(SYS_lseek, call.fd(), 0, SEEK_CUR);
    const long result = pass(call);
    if (descriptor.proc_file == ProcFile::mem && result > 0) {
        const Range changed{abi::page_floor(start), abi::page_ceil(start + result)};
        call.kernel.cpu().note_reprotected(changed);
        call.kernel.cpu().forget_code(changed);
    }
    return result;
}

long list_threads(Call& call) {
    constexpr std::size_t kDots = 2;
    constexpr std::size_t kEntrySize = 32;
    const std::span<Thread* const> threads = call.kernel.scheduler().threads();
    int& position = call.kernel.descriptors().examine(call.fd()).object;
    std::uint64_t size = 0;
    for (; static_cast<std::size_t>(position) < kDots + threads.size();
         ++position, size += kEntrySize) {
        if (size + kEntrySize > static_cast<unsigned>(call.args[2]))
            return size != 0 ? static_cast<long>(size) : -EINVAL;
        const auto index = static_cast<std::size_t>(position);
        dirent64 entry{index + 1, position + 1, kEntrySize, DT_DIR, {}};
        const serve::Digits id(index < kDots ? 0 : threads[index - kDots]->tid);
        (index < kDots ? std::string_view("..", index + 1) : id.view())
            .copy(+entry.d_name, kEntrySize - kNameOffset - 1);
        if (!write_guest(call.args[1] + size, &entry, kEntrySize)) return -EFAULT;
    }
    return static_cast<long>(size);
}

long list_descriptors(Call& call) {
    long kept = 0;
    while (kept == 0) {
        const long size = pass(call);
        if (size <= 0) return size;
        // Linux has just written all of this.
        char* const entries = reinterpret_cast<char*>(call.args[1]);
        for (long at = 0; at < size;) {
            std::uint16_t length = 0;
            std::memcpy(&length, entries + at + offsetof(dirent64, d_reclen), sizeof length);
            int fd = 0;
            std::from_chars(entries + at + kNameOffset, entries + at + length, fd);
            if (!call.kernel.descriptors().is_own(fd)) {
                std::memmove(entries + kept, entries + at, length);
                kept += length;
            }
            at += length;
        }
    }
    return kept;
}

}  // namespace branchfuzz::runtime
