#pragma once

#include "tracer/runtime/kernel/process/text_writer.h"
#include "tracer/serve/lines.h"

namespace branchfuzz::runtime {

/// Rewrites the `lines` of `mounts` or `mountinfo` so that they are the same in every copy of the
/// target. Rust, Go and Java parse them to find their cgroup.
void write_mounts(const Kernel& kernel, ProcFile file, serve::LineReader& lines, TextWriter& out);

/// One of those texts, for all runs of a target. Linux can take half a millisecond to make it.
class KeptMounts {
public:
    void forget() { size_ = 0; }
    /// From a file that has just been filled, unless it is too large.
    void keep(int fd);
    /// False if nothing is kept.
    [[nodiscard]] bool write_to(int fd) const;

private:
    std::atomic<std::size_t> size_;
    std::array<char, 32 << 10> text_;
};

}  // namespace branchfuzz::runtime
