#pragma once

#include <cstdint>

#include "tracer/base/files.h"

namespace branchfuzz {

/// Bytes that are appended and read back. A few megabytes stay in memory; more go to a file with no
/// name in the temporary folder.
class Spool {
public:
    Spool() = default;
    explicit Spool(Bytes bytes) : memory_(std::move(bytes)), size_(memory_.size()) {}
    /// For reading only. Throws an Error that names the file.
    static Spool of_file(const fs::path& path);

    [[nodiscard]] std::uint64_t size() const { return size_; }
    void append(ByteView bytes);
    /// Fewer bytes than `size` if it ends before.
    [[nodiscard]] Bytes read(std::uint64_t offset, std::size_t size) const;

private:
    Bytes memory_;
    Descriptor file_;
    fs::path path_;
    std::uint64_t size_ = 0;
};

}  // namespace branchfuzz
