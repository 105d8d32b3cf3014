#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "tracer/base/files.h"

struct ZSTD_DCtx_s;

namespace branchfuzz::perf {

/// Gives the kernel's records that `perf record -z` has compressed. They are one zstd stream, cut
/// anywhere into the compressed records of the file. The trace itself is never among them.
///
/// Limits: a window of 128 MiB, which perf's highest level needs. Samples aside, the records may
/// have 16 MiB and 64 times their compressed size, since the reader keeps something of each.
class RecordUnpacker {
public:
    /// `file` is only for errors.
    explicit RecordUnpacker(fs::path file);

    /// Calls `take` for each record but a sample that the record `packed` completes. False if it is
    /// broken; nothing after it can be read then. Throws an Error at the limit.
    bool unpack(ByteView packed, const std::function<void(ByteView)>& take);
    /// Compressed records may have been missed.
    void lose_stream() { is_broken_ = true; }
    [[nodiscard]] bool is_inside_record() const { return !is_broken_ && !pending_.empty(); }

private:
    bool take_whole_records(const std::function<void(ByteView)>& take);

    fs::path file_;
    std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> stream_;
    /// Where zstd writes, and the start of a record whose end has not come.
    Bytes block_;
    Bytes pending_;
    /// How many more bytes of records may be given.
    std::uint64_t allowance_;
    bool is_broken_ = false;
};

}  // namespace branchfuzz::perf
