#include "tracer/runtime/kernel/descriptors/buffers.h"

namespace branchfuzz::runtime {

Buffers::Buffers(const Call& call) {
    const Argument::Role role = call.row.arguments[1].role;
    if (role == Argument::Role::vectors || role == Argument::Role::given_vectors) {
        read_vectors(call.args[1], call.args[2]);
    } else {
        parts_.add({reinterpret_cast<void*>(call.args[1]), call.args[2]});
    }
}

Buffers Buffers::from_vectors(Address vectors, std::uint64_t count) {
    Buffers buffers;
    buffers.read_vectors(vectors, count);
    return buffers;
}

void Buffers::read_vectors(Address vectors, std::uint64_t count) {
    if (count > UIO_MAXIOV) error_ = -EINVAL;
    for (std::uint64_t i = 0; i < count && error_ == 0; ++i) {
        iovec& part = parts_.add({});
        if (!read_guest(vectors + (i * sizeof part), part)) error_ = -EFAULT;
        if (static_cast<long>(part.iov_len) < 0) error_ = -EINVAL;
    }
}

std::uint64_t Buffers::size() const {
    // The most that Linux moves in one call.
    constexpr std::uint64_t kLargest = 0x7ffff000;
    std::uint64_t size = 0;
    for (const iovec& part : parts_) size += std::min<std::uint64_t>(part.iov_len, kLargest);
    return std::min(size, kLargest);
}

void Buffers::drop_first(std::uint64_t size) {
    for (iovec& part : parts_) {
        const std::uint64_t dropped = std::min(size, part.iov_len);
        part = {static_cast<char*>(part.iov_base) + dropped, part.iov_len - dropped};
        size -= dropped;
    }
}

bool Buffers::fill_first(const void* bytes, std::uint64_t size) {
    std::uint64_t done = 0;
    for (const iovec& part : parts_) {
        const std::uint64_t taken = std::min(size - done, part.iov_len);
        if (!write_guest(abi::to_word(part.iov_base), static_cast<const char*>(bytes) + done,
                         taken))
            return false;
        done += taken;
    }
    drop_first(size);
    return true;
}

void Buffers::keep_first(std::uint64_t size) {
    for (iovec& part : parts_) size -= part.iov_len = std::min(size, part.iov_len);
}

}  // namespace branchfuzz::runtime
