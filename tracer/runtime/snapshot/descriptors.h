#pragma once

#include <array>
#include <cstdint>

namespace branchfuzz::runtime {

/// The guest's descriptors as they were at the snapshot, and what a run has done to them.
class Descriptors {
public:
    /// The guest's are below this, or the run is not restored. Ours are above.
    static constexpr int kGuestLimit = 64;
    static constexpr int kOwnStart = 128;
    static constexpr int kOwnEnd = 256;

    static bool is_own(std::uint64_t fd) {
        return static_cast<int>(fd) >= kOwnStart && static_cast<int>(fd) < kOwnEnd;
    }
    static bool is_null_device(int fd);

    /// In the server, before it opens anything. False if one is a pipe or a socket, which runs
    /// would share.
    bool capture();
    /// In a reused process: makes the copies that are restored from. False if there is no room.
    bool back_up();
    void close_backups();

    /// The run has opened, replaced or closed `fd`. False if that cannot be undone.
    bool note_change(std::uint64_t fd);
    /// It is as it was at the snapshot.
    [[nodiscard]] bool is_original(std::uint64_t fd) const {
        return ((open_ & ~changed_) & bit(fd)) != 0;
    }
    /// It is one of those, and /dev/null.
    [[nodiscard]] bool discards(std::uint64_t fd) const {
        return ((null_ & ~changed_) & bit(fd)) != 0;
    }
    void restore();

private:
    static std::uint64_t bit(std::uint64_t fd) {
        const auto number = static_cast<unsigned>(fd);
        return number < kGuestLimit ? std::uint64_t{1} << number : 0;
    }

    /// Sets of descriptors.
    std::uint64_t open_ = 0;
    std::uint64_t close_on_exec_ = 0;
    std::uint64_t null_ = 0;
    std::uint64_t changed_ = 0;
    bool fits_ = true;
    std::array<int, kGuestLimit> backups_{};
};

}  // namespace branchfuzz::runtime
