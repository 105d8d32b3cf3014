#include "tracer/runtime/guest/entropy.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include <cerrno>

namespace branchfuzz::runtime {

// SplitMix64, by Steele, Lea and Flood.
std::uint64_t Entropy::next() {
    std::uint64_t value = ++state_.drawn * 0x9e3779b97f4a7c15;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
}

long Entropy::fill(Address buffer, std::uint64_t size) {
    constexpr std::uint64_t kMostAtOnce = 32 << 20;
    size = std::min(size, kMostAtOnce);
    for (std::uint64_t done = 0; done < size; done += sizeof(std::uint64_t)) {
        const std::uint64_t word = next();
        if (!write_guest(buffer + done, &word, std::min(sizeof word, size - done))) {
            return done == 0 ? -EFAULT : static_cast<long>(done);
        }
    }
    return static_cast<long>(size);
}

long Entropy::fill_parts(Address parts, std::uint64_t count) {
    if (count > UIO_MAXIOV) return -EINVAL;
    long done = 0;
    for (std::uint64_t i = 0; i < count; ++i) {
        iovec part{};
        const long size = read_guest(parts + (i * sizeof part), part)
                              ? fill(reinterpret_cast<Address>(part.iov_base), part.iov_len)
                              : -EFAULT;
        if (size < 0) return done == 0 ? size : done;
        done += size;
        if (static_cast<std::size_t>(size) < part.iov_len) break;
    }
    return done;
}

void Entropy::note_open(std::string_view path) {
    if (path == "/dev/urandom" || path == "/dev/random") device_opened_ = true;
}

bool Entropy::is_random_device(int fd) const {
    struct stat status{};
    return device_opened_ && sys(SYS_fstat, fd, &status) == 0 && S_ISCHR(status.st_mode) &&
           (status.st_rdev == makedev(1, 8) || status.st_rdev == makedev(1, 9));
}

}  // namespace branchfuzz::runtime
