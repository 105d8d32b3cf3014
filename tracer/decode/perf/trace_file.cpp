#include "tracer/decode/perf/trace_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>

#include "tracer/base/error.h"
#include "tracer/base/interrupt.h"

namespace branchfuzz::perf {
namespace {

constexpr std::size_t kWindowSize = 64 << 10;

[[noreturn]] void fail_to_read(const fs::path& path) {
    throw Error("cannot read {}: {}.\nGive --trace a perf.data or a file of raw PT.", shown(path),
                errno_text());
}

Descriptor copy_to_temporary_file(const Descriptor& pipe, const fs::path& path) {
    const fs::path folder = fs::temp_directory_path();
    std::string name = folder / "branchfuzz-XXXXXX";
    Descriptor copy(mkostemp(name.data(), O_CLOEXEC));
    if (!copy) {
        throw Error("cannot keep a copy of {} in {}: {}.\nSet TMPDIR, or save it to a file first.",
                    shown(path), shown(folder), errno_text());
    }
    unlink(name.c_str());
    Bytes block(kWindowSize);
    for (;;) {
        // A read would be restarted after Ctrl-C.
        throw_if_interrupted();
        constexpr int kMilliseconds = 200;
        if (pollfd ready{pipe.get(), POLLIN, 0}; poll(&ready, 1, kMilliseconds) <= 0) continue;
        const ssize_t size = ::read(pipe.get(), block.data(), block.size());
        if (size == 0) return copy;
        if (size < 0 && errno != EINTR && errno != EAGAIN) fail_to_read(path);
        if (size > 0) write_all(copy.get(), ByteView(block).first(size), name);
    }
}

}  // namespace

TraceFile::TraceFile(fs::path path)
    : path_(std::move(path)),
      file_(path_ == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                         : open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    struct stat status{};
    if (!file_ || fstat(file_.get(), &status) != 0) fail_to_read(path_);
    if (S_ISDIR(status.st_mode)) {
        // `perf record --kcore` makes a folder.
        file_ = Descriptor(openat(file_.get(), "data", O_RDONLY | O_CLOEXEC));
        errno = EISDIR;
        if (!file_) fail_to_read(path_);
    } else if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
        file_ = copy_to_temporary_file(file_, path_);
    }
    fstat(file_.get(), &status);
    size_ = status.st_size;
}

ByteView TraceFile::read(std::uint64_t offset, std::size_t size) {
    if (offset >= size_) return {};
    size = std::min<std::uint64_t>(size, size_ - offset);
    if (offset < window_at_ || offset + size > window_at_ + window_.size()) {
        window_.clear();
        window_at_ = offset;
        append(offset, std::max(size, kWindowSize), window_);
    }
    const ByteView rest = ByteView(window_).subspan(offset - window_at_);
    return rest.first(std::min(size, rest.size()));
}

void TraceFile::append(std::uint64_t offset, std::size_t size, Bytes& out) const {
    throw_if_interrupted();
    if (offset >= size_) return;
    const std::size_t known = out.size();
    out.resize(known + std::min<std::uint64_t>(size, size_ - offset));
    const ssize_t got =
        pread(file_.get(), out.data() + known, out.size() - known, static_cast<off_t>(offset));
    if (got < 0) fail_to_read(path_);
    out.resize(known + got);
}

}  // namespace branchfuzz::perf
