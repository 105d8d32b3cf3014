#pragma once

#include "tracer/abi/history.h"
#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime::journal {

/// Whether the file was last changed before the target was launched.
inline bool is_older_than_target(const struct stat& file, const abi::Settings& settings) {
    return (file.st_ctim.tv_sec * abi::kSecond) + file.st_ctim.tv_nsec < settings.launch_time;
}

/// Tells which bytes of the input, or of an earlier write, a descriptor gives. Its answers are
/// addresses as abi/history.h has them, or 0 where it cannot tell.
class InputOrigins {
public:
    void clear();

    /// Of the bytes at `offset` in the file.
    static Address of_file(const Call& call, int fd, std::uint64_t offset);
    /// Where the `size` bytes of a read have come from, or those of a write have gone to. `start`
    /// holds the first of them.
    Address of_read(const Call& call, Range start, std::uint64_t size);
    Address of_write(const Call& call, std::uint64_t size);

private:
    /// A pipe, a socket or a file, and how much has passed through it in this process.
    struct Stream {
        FileIdentity identity;
        std::uint64_t read;
        std::uint64_t written;
    };

    Stream* stream_of(const FileIdentity& identity);
    [[nodiscard]] Address address_of(const Stream& stream, std::uint64_t offset) const;
    std::uint64_t next_of_messages(const Call& call, std::uint64_t size);

    /// The message that the connection gives next, and how much of it has been read.
    std::size_t message_ = 0;
    std::size_t message_used_ = 0;
    Table<Stream, 4096> streams_;
};

}  // namespace branchfuzz::runtime::journal
