#include "engine/store/spool.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "tracer/base/error.h"

namespace branchfuzz {

Spool Spool::of_file(const fs::path& path) {
    Spool spool;
    spool.path_ = path;
    spool.file_ = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status{};
    if (!spool.file_ || fstat(spool.file_.get(), &status) != 0)
        throw Error("cannot read {}: {}.", shown(path), errno_text());
    spool.size_ = status.st_size;
    return spool;
}

void Spool::append(ByteView bytes) {
    constexpr std::size_t kMostInMemory = 4 << 20;
    if (!file_ && size_ + bytes.size() > kMostInMemory) {
        const char* const folder = std::getenv("TMPDIR");
        std::string name = fs::path(folder != nullptr ? folder : "/tmp") / "branchfuzz-XXXXXX";
        path_ = fs::path(name).parent_path();
        file_ = Descriptor(mkostemp(name.data(), O_CLOEXEC));
        if (!file_) {
            throw Error("cannot keep a long trace in {}: {}.\nSet TMPDIR to another folder.",
                        shown(path_), errno_text());
        }
        unlink(name.c_str());
        write_all(file_.get(), std::exchange(memory_, {}), path_);
    }
    if (file_) {
        write_all(file_.get(), bytes, path_);
    } else {
        memory_.insert(memory_.end(), bytes.begin(), bytes.end());
    }
    size_ += bytes.size();
}

Bytes Spool::read(std::uint64_t offset, std::size_t size) const {
    offset = std::min(offset, size_);
    Bytes bytes(std::min<std::uint64_t>(size, size_ - offset));
    if (!file_) {
        std::ranges::copy(ByteView(memory_).subspan(offset, bytes.size()), bytes.begin());
        return bytes;
    }
    for (std::size_t done = 0; done < bytes.size();) {
        const ssize_t got = pread(file_.get(), &bytes[done], bytes.size() - done,
                                  static_cast<off_t>(offset + done));
        if (got < 0 && errno != EINTR)
            throw Error("cannot read {}: {}.", shown(path_), errno_text());
        if (got == 0) bytes.resize(done);
        done += std::max<ssize_t>(got, 0);
    }
    return bytes;
}

}  // namespace branchfuzz
