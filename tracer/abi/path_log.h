/// The paths outside its own folders that a target has used, when `Settings::logs_paths` asks for
/// them. Append-only; it outlasts a restart of the server.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace branchfuzz::abi {

struct PathRecord {
    /// Set last, and before the call is made, so a record without it can be passed over.
    std::atomic<bool> complete;
    /// The call can learn of the content, the size or the dates, and not only what is there.
    bool is_read;
    /// The absolute path's place in `PathLog::text`.
    std::uint32_t start;
    std::uint32_t size;
    /// Of the file that the path led to; 0 if there was none.
    std::uint64_t inode;
};

struct PathLog {
    static constexpr std::uint32_t kCapacity = 1U << 15;

    /// The log is full, or the target may have reached a file by a way that was not followed.
    std::atomic<bool> has_gaps;
    std::atomic<std::uint32_t> claimed;
    std::atomic<std::uint32_t> text_size;
    /// A hash table of the uses that need no further record.
    std::array<std::atomic<std::uint64_t>, std::size_t{2} * kCapacity> seen;
    std::array<PathRecord, kCapacity> records;
    std::array<char, 4U << 20> text;
};

}  // namespace branchfuzz::abi
