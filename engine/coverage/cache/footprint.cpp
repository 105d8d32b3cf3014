#include "engine/coverage/cache/footprint.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include <thread>

#include "engine/store/varint.h"
#include "tracer/abi/syscall.h"
#include "tracer/base/hash.h"

namespace branchfuzz {
namespace {

struct PathState {
    std::uint64_t hash = 0;
    /// 0 if nothing is there.
    std::uint64_t inode = 0;
    /// When what the hash tells last changed, in nanoseconds; 0 if it tells no dates.
    std::int64_t changed = 0;
    bool is_made_up = false;
    bool is_knowable = true;
};

/// The end of the time for which a later change could get the same date.
std::int64_t last_change_of(const struct stat& status) {
    // Some file systems have dates in whole seconds, and FAT in pairs of them.
    const std::int64_t seconds = status.st_ctim.tv_sec + (status.st_ctim.tv_nsec == 0 ? 2 : 0);
    return (seconds * abi::kSecond) + status.st_ctim.tv_nsec;
}

/// Whether Linux makes up the file's content when it is read.
bool is_made_up_by_linux(const std::string& path) {
    constexpr std::array<long, 4> kKinds{PROC_SUPER_MAGIC, SYSFS_MAGIC, CGROUP_SUPER_MAGIC,
                                         CGROUP2_SUPER_MAGIC};
    struct statfs system{};
    return statfs(path.c_str(), &system) == 0 && std::ranges::count(kKinds, system.f_type) != 0;
}

/// Null, zero, full, random and urandom give every run the same.
bool is_plain_device(const struct stat& status) {
    return S_ISCHR(status.st_mode) && major(status.st_rdev) == 1 &&
           std::ranges::count(std::array{3U, 5U, 7U, 8U, 9U}, minor(status.st_rdev)) != 0;
}

/// Returns false if it is too long to be read again for every question.
bool append_content(Bytes& facts, const std::string& path, bool is_folder) {
    constexpr std::size_t kLargest = 1 << 20;
    std::error_code error;
    if (is_folder) {
        for (fs::directory_iterator each(path, error); each != fs::directory_iterator();
             each.increment(error))
            append_text(facts, each->path().filename().native());
        return true;
    }
    const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    std::array<std::uint8_t, 4096> piece{};
    for (ssize_t got = 0;
         facts.size() < kLargest && (got = read(file.get(), piece.data(), piece.size())) > 0;)
        facts.insert(facts.end(), piece.begin(), piece.begin() + got);
    return facts.size() < kLargest;
}

PathState state_of_path(const std::string& path, bool is_read) {
    PathState state;
    Bytes facts;
    struct stat status{};
    if (lstat(path.c_str(), &status) == 0 && S_ISLNK(status.st_mode)) {
        std::error_code ignored;
        append_text(facts, fs::read_symlink(path, ignored).native());
        if (!is_made_up_by_linux(fs::path(path).parent_path()))
            state.changed = last_change_of(status);
    }
    const auto add = [&](auto... numbers) { (append_varint(facts, numbers), ...); };
    if (stat(path.c_str(), &status) != 0) {
        add(errno);
    } else if (is_made_up_by_linux(path)) {
        state.is_made_up = true;
        add(status.st_mode);
        state.is_knowable = !is_read || append_content(facts, path, S_ISDIR(status.st_mode));
    } else {
        state.inode = status.st_ino;
        add(status.st_mode, status.st_dev, status.st_ino, status.st_uid, status.st_gid);
        // A folder that is only passed through may change as it likes.
        if (S_ISREG(status.st_mode) || (is_read && S_ISDIR(status.st_mode))) {
            add(status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
            state.changed = std::max(state.changed, last_change_of(status));
        } else {
            state.is_knowable = !is_read || is_plain_device(status);
        }
    }
    state.hash = hash_bytes(facts);
    return state;
}

}  // namespace

std::int64_t Footprint::begin() {
    const std::int64_t start = abi::now(CLOCK_REALTIME);
    // Files are dated by the coarse clock. The limit is for one that is set back just now.
    for (int naps = 0; naps < 100 && abi::now(CLOCK_REALTIME_COARSE) <= start; ++naps)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return std::min(start, abi::now(CLOCK_REALTIME_COARSE) - 1);
}

std::optional<Footprint> Footprint::of(std::vector<UsedPath> paths, std::int64_t start) {
    std::ranges::sort(paths);
    paths.erase(std::ranges::unique(paths).begin(), paths.end());
    Footprint footprint;
    for (const UsedPath& used : paths) {
        const PathState state = state_of_path(used.path, used.is_read);
        if (!state.is_knowable || state.changed > start) return std::nullopt;
        if (!state.is_made_up && used.inode.value_or(state.inode) != state.inode)
            return std::nullopt;
        footprint.states_[{used.path, used.is_read}] = state.hash;
    }
    return footprint;
}

bool Footprint::holds() const {
    return std::ranges::all_of(states_, [](const auto& each) {
        return state_of_path(each.first.first, each.first.second).hash == each.second;
    });
}

void Footprint::append_to(Bytes& out) const {
    append_varint(out, states_.size());
    for (const auto& [use, hash] : states_) {
        append_text(out, use.first);
        append_varint(out, use.second ? 1 : 0);
        append_varint(out, hash);
    }
}

Footprint Footprint::take_from(ByteView& bytes) {
    Footprint footprint;
    for (std::uint64_t left = take_varint(bytes); left != 0; --left) {
        std::pair use{take_text(bytes), take_varint(bytes) != 0};
        footprint.states_[std::move(use)] = take_varint(bytes);
    }
    return footprint;
}

std::uint64_t hash_of_file_state(const std::string& path) {
    return state_of_path(path, true).hash;
}

}  // namespace branchfuzz
