#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "tracer/abi/syscall.h"

namespace branchfuzz::serve {

using abi::sys;

/// A descriptor on raw system calls, closed on destruction.
class File {
public:
    File() = default;
    File(int folder, const char* path, int flags, mode_t mode = 0)
        : fd_(static_cast<int>(sys(SYS_openat, folder, path, flags | O_CLOEXEC, mode))) {}
    explicit File(const char* path, int flags = O_RDONLY) : File(AT_FDCWD, path, flags) {}
    /// Takes over the result of a call that gives a descriptor.
    explicit File(long opened) : fd_(static_cast<int>(opened)) {}
    File(File&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    File& operator=(File&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~File() {
        if (fd_ >= 0) sys(SYS_close, fd_);
    }

    explicit operator bool() const { return fd_ >= 0; }
    /// The descriptor, or the negative errno of the failed open.
    [[nodiscard]] int fd() const { return fd_; }

    /// Leaves it open.
    void release() { fd_ = -1; }

    /// Gives it a number of `lowest` or more, if it is open. False if there is no such number.
    bool move_to(int lowest) {
        if (fd_ < 0 || fd_ >= lowest) return true;
        const auto moved = static_cast<int>(sys(SYS_fcntl, fd_, F_DUPFD_CLOEXEC, lowest));
        if (moved >= 0) sys(SYS_close, std::exchange(fd_, moved));
        return moved >= 0;
    }

    template <typename T>
    bool read_at(std::uint64_t offset, T& value) const {
        return sys(SYS_pread64, fd_, &value, sizeof value, offset) == sizeof value;
    }

    [[nodiscard]] struct stat status() const {
        struct stat status{};
        sys(SYS_fstat, fd_, &status);
        return status;
    }

    /// Calls `visit(name, inode)` for each entry of a folder but the two dots.
    template <typename Visit>
    void for_each_entry(Visit visit) const {
        struct Entry {
            std::uint64_t inode;
            std::int64_t next;
            std::uint16_t size;
            std::uint8_t type;
            char name;
        };
        alignas(Entry) std::array<char, 1024> buffer{};
        sys(SYS_lseek, fd_, 0, SEEK_SET);
        long size = 0;
        while ((size = sys(SYS_getdents64, fd_, buffer.data(), buffer.size())) > 0) {
            for (long at = 0; at < size;) {
                const auto& entry = *reinterpret_cast<const Entry*>(&buffer[at]);
                const char* name = &buffer[at + offsetof(Entry, name)];
                if (name != std::string_view(".") && name != std::string_view("..")) {
                    visit(name, entry.inode);
                }
                at += entry.size;
            }
        }
    }

private:
    int fd_ = -1;
};

/// Removes `name` from `folder` with all that is in it, whatever its permissions. Follows no link.
void remove_tree(int folder, const char* name);

/// Releases the locks that this process, or the open file, has through `fd`.
void release_locks(int fd);

/// A number as text, without the heap.
class Digits {
public:
    explicit Digits(std::uint64_t value, int base = 10);
    [[nodiscard]] std::string_view view() const { return text_.data(); }

private:
    std::array<char, 24> text_{};
};

}  // namespace branchfuzz::serve
