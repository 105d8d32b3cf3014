/// The records that the kernel writes beside a trace, in a live ring as in a file.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "tracer/base/bytes.h"

namespace branchfuzz::perf {

/// The `T` at `offset`. What `bytes` lack of it is zero.
template <typename T>
T load(ByteView bytes, std::size_t offset = 0) {
    std::array<std::uint8_t, sizeof(T)> copy{};
    if (offset < bytes.size())
        std::memcpy(copy.data(), &bytes[offset], std::min(sizeof(T), bytes.size() - offset));
    return std::bit_cast<T>(copy);
}

/// The text at `offset`, up to a zero or the end.
std::string_view text_at(ByteView bytes, std::size_t offset);

struct KernelRecord {
    enum class Kind : std::uint8_t {
        other,
        /// `size` bytes of `path`, from `file_offset`, are code at `start`.
        code,
        exec,
        /// A new thread, in process `parent` or in a copy of it.
        fork,
        /// The thread runs on `cpu` from now on.
        runs,
        /// The thread has written `size` bytes of trace, from position `start`.
        trace,
        /// Records are missing.
        lost,
    };

    Kind kind = Kind::other;
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    std::uint32_t parent = 0;
    std::uint64_t start = 0;
    std::uint64_t size = 0;
    std::uint64_t file_offset = 0;
    std::string_view path;
    /// A mapping has one of these at most.
    ByteView build_id;
    std::uint64_t inode = 0;
    /// Trace is missing, after these bytes or among them.
    bool truncated = false;
    bool partial = false;
    std::optional<std::uint32_t> cpu;
    std::uint64_t time = 0;
};

/// `bytes` are one record, with its header. `sample_type` is its event's if that has
/// `sample_id_all`, and else 0. The result points into `bytes`.
KernelRecord parse_kernel_record(ByteView bytes, std::uint64_t sample_type);

}  // namespace branchfuzz::perf
