#pragma once

#include <filesystem>

#include "tracer/abi/channel.h"
#include "tracer/base/descriptor.h"

namespace branchfuzz::warden {

/// Frees the path of -f for the inputs, where no mount can hide what is there. That is moved aside,
/// so that its content, mode and links are never touched, and is moved back when the last warden
/// that uses the path ends. Wardens outlive the engine; if they are killed too, the next one that
/// borrows the path finds it lent already, and gives it back.
class BorrowedFile {
public:
    /// Refuses through the channel if it cannot be done.
    BorrowedFile(abi::Channel& channel, const std::filesystem::path& path);
    BorrowedFile(const BorrowedFile&) = delete;
    BorrowedFile& operator=(const BorrowedFile&) = delete;
    ~BorrowedFile();

    static bool is_lent(const std::filesystem::path& path);

private:
    void move_aside(abi::Channel& channel) const;

    std::filesystem::path path_;
    std::filesystem::path aside_;
    /// Each borrower holds a shared lock on this file. It is empty until the path is free.
    std::filesystem::path mark_path_;
    Descriptor mark_;
};

}  // namespace branchfuzz::warden
