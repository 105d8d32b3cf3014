#pragma once

#include <atomic>

#include "tracer/runtime/kernel/descriptors/descriptors.h"

namespace branchfuzz::runtime {

/// The standard output and error that the target was started with, and what it has written to them
/// before its snapshot. Each run writes that again, as the program on its own would.
class TargetOutput {
public:
    /// In the target's first process.
    void start();
    [[nodiscard]] std::span<const FileIdentity> files() const { return files_; }

    /// After a call of the start-up.
    void record(const Call& call, long result);
    /// No more should be written before the snapshot.
    [[nodiscard]] bool is_nearly_full() const { return used_ > text_.size() / 2; }

    /// Whether the call would close the last way to repeat what has been written.
    [[nodiscard]] bool would_be_lost_by(const Call& call) const;

    /// Before each run. The first has what the start-up wrote.
    void repeat(const Descriptors& descriptors);

private:
    struct Header {
        std::uint32_t file;
        std::uint32_t size;
    };

    std::array<FileIdentity, 2> files_;
    bool is_discarded_;
    bool has_had_run_;
    std::atomic<std::size_t> used_;
    std::array<std::uint8_t, 2 << 20> text_;
};

}  // namespace branchfuzz::runtime
