#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace branchfuzz {

/// A path outside its own folders that a target has used.
struct UsedPath {
    auto operator<=>(const UsedPath&) const = default;

    /// Absolute, with its links and dots as the target gave them.
    std::string path;
    /// The target may know the content, the size or the dates, and not only what is there.
    bool is_read = true;
    /// Of the file that the target found, where that is known; 0 if it found none.
    std::optional<std::uint64_t> inode{};
};

/// Gathers the paths that the copies of a target have used. Each copy adds its own when it is
/// destroyed, and only one under a translator for Linux does. Thread-safe.
class UsedPaths {
public:
    /// Nothing stands for a copy that may have used other paths too, or changed files.
    void add(const std::optional<std::vector<UsedPath>>& paths) {
        const std::scoped_lock held(mutex_);
        if (!paths) paths_.reset();
        if (paths_) paths_->insert(paths_->end(), paths->begin(), paths->end());
    }

    /// All that has been added since the last call, with repeats; nothing if some is unknown.
    std::optional<std::vector<UsedPath>> take() {
        const std::scoped_lock held(mutex_);
        return std::exchange(paths_, std::vector<UsedPath>());
    }

private:
    std::mutex mutex_;
    std::optional<std::vector<UsedPath>> paths_{std::in_place};
};

}  // namespace branchfuzz
