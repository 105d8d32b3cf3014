#pragma once

#include <cstdint>

#include "tracer/base/files.h"

namespace branchfuzz::perf {

/// A recording's bytes, read a part at a time. A pipe is first copied to a temporary file.
class TraceFile {
public:
    /// `-` is standard input. Throws an Error that names the file.
    explicit TraceFile(fs::path path);

    [[nodiscard]] const fs::path& path() const { return path_; }
    [[nodiscard]] std::uint64_t size() const { return size_; }
    /// Up to `size` bytes, which are valid until the next call.
    ByteView read(std::uint64_t offset, std::size_t size);
    /// Adds up to `size` bytes to `out`.
    void append(std::uint64_t offset, std::size_t size, Bytes& out) const;

private:
    fs::path path_;
    Descriptor file_;
    std::uint64_t size_ = 0;
    Bytes window_;
    std::uint64_t window_at_ = 0;
};

}  // namespace branchfuzz::perf
