#pragma once

#include <sys/uio.h>

#include "tracer/runtime/kernel/call.h"
#include "tracer/runtime/kernel/table.h"

namespace branchfuzz::runtime {

/// The guest's memory that a read or a write is for, however the call gives it.
class Buffers {
public:
    Buffers(Address start, std::uint64_t size) {
        parts_.add({reinterpret_cast<void*>(start), size});
    }
    /// The second and third arguments, as the call's row describes them.
    explicit Buffers(const Call& call);
    /// The `count` iovecs at `vectors`.
    static Buffers from_vectors(Address vectors, std::uint64_t count);

    /// 0, or what Linux would say of the list.
    [[nodiscard]] long error() const { return error_; }
    std::span<iovec> parts() { return parts_; }
    [[nodiscard]] std::uint64_t size() const;
    /// Leaves out the first `size` bytes, or all but the first `size`.
    void drop_first(std::uint64_t size);
    void keep_first(std::uint64_t size);
    /// Writes the first `size` bytes, and leaves them out. False if that faults.
    bool fill_first(const void* bytes, std::uint64_t size);

private:
    Buffers() = default;
    void read_vectors(Address vectors, std::uint64_t count);

    long error_ = 0;
    Table<iovec, UIO_MAXIOV> parts_;
};

}  // namespace branchfuzz::runtime
