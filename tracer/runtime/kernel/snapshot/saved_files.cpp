#include "tracer/runtime/kernel/snapshot/saved_files.h"

namespace branchfuzz::runtime {
namespace {

constexpr mode_t kPermissions = 07777;

bool is_in(std::string_view folder, std::string_view path) {
    return !folder.empty() && path.starts_with(folder) &&
           path.substr(folder.size()).starts_with('/');
}

abi::Path joined(std::string_view folder, std::string_view name) {
    abi::Path path;
    path.assign(folder);
    path.append("/");
    path.append(name);
    return path;
}

/// With a NUL after it. Empty if there is no memory.
std::string_view copy_of(Arena& arena, std::string_view text) {
    auto* const copy = static_cast<char*>(arena.allocate(text.size() + 1, 1));
    return copy != nullptr ? std::string_view(copy, text.copy(copy, text.size())) : "";
}

bool is_same_time(const timespec& a, const timespec& b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

}  // namespace

std::optional<Bytes> read_content(Arena& arena, int fd) {
    struct stat status{};
    if (sys(SYS_fstat, fd, &status) != 0) return std::nullopt;
    auto* const copy = static_cast<std::uint8_t*>(arena.allocate(status.st_size, 1));
    if (copy == nullptr || sys(SYS_pread64, fd, copy, status.st_size, 0) != status.st_size)
        return std::nullopt;
    return Bytes(copy, status.st_size);
}

bool has_content(int fd, Bytes content) {
    std::array<std::uint8_t, 16 << 10> piece;
    for (std::size_t at = 0;;) {
        const long size = sys(SYS_pread64, fd, piece.data(), piece.size(), at);
        if (size <= 0) return size == 0 && at == content.size();
        if (at + size > content.size() || std::memcmp(piece.data(), &content[at], size) != 0)
            return false;
        at += size;
    }
}

bool write_content(int fd, Bytes content) {
    return sys(SYS_ftruncate, fd, content.size()) == 0 &&
           sys(SYS_pwrite64, fd, content.data(), content.size(), 0) ==
               static_cast<long>(content.size());
}

bool is_private_file(const abi::Channel& channel, int fd) {
    struct stat status{};
    abi::Path path;
    if (sys(SYS_fstat, fd, &status) != 0 || !read_link(link_to(fd).c_str(), path)) return false;
    const abi::Containment& containment = channel.control.containment;
    return status.st_nlink == 0 ||
           (containment.own_tmp && status.st_dev == containment.tmp_device) ||
           is_in(channel.settings.scratch_folder.view(), path.view()) ||
           is_in(channel.settings.home_folder.view(), path.view());
}

bool SavedFiles::capture(const abi::Channel& channel, Arena& arena) {
    const abi::Settings& settings = channel.settings;
    bool fits = add_entries_of(settings.home_folder.c_str(), channel, arena) &&
                (!channel.control.containment.own_tmp || add_entries_of("/tmp", channel, arena));
    // The scratch folder and those on the way to the input are the workspace's own.
    const std::string_view input = settings.input_path.view();
    abi::Path folder;
    for (folder.assign(settings.scratch_folder.view()); fits;) {
        fits = add_entries_of(folder.c_str(), channel, arena);
        const std::size_t slash = input.find('/', folder.view().size() + 1);
        if (!is_in(folder.view(), input) || slash == std::string_view::npos) break;
        folder.assign(input.substr(0, slash));
    }
    for (std::size_t i = 0; fits && i < entries_.size(); ++i) {
        if (S_ISDIR(entries_[i].status.st_mode))
            fits = add_entries_of(entries_[i].path.begin(), channel, arena);
    }
    if (!fits) return false;

    std::ranges::sort(entries_, {}, &Entry::path);
    for (Entry& entry : entries_) {
        if (!S_ISDIR(entry.status.st_mode) && entry.status.st_nlink > 1) {
            const Entry* const first = entries_.find([&](const Entry& other) {
                return FileIdentity::of(other.status) == FileIdentity::of(entry.status);
            });
            if (first != &entry) entry.twin = first;
        }
        // No change can then be in the same tick of the clock.
        if (entry.status.st_mtim.tv_nsec != 0) entry.status.st_mtim.tv_nsec ^= 1;
        settle(entry);
    }
    return true;
}

bool SavedFiles::add_entries_of(const char* folder, const abi::Channel& channel, Arena& arena) {
    const abi::Settings& settings = channel.settings;
    const serve::File list(folder, O_RDONLY | O_DIRECTORY);
    const dev_t device = list.status().st_dev;
    bool fits = static_cast<bool>(list);
    list.for_each_entry([&](std::string_view name, std::uint64_t) {
        const abi::Path path = joined(folder, name);
        struct stat status{};
        const bool is_workspaces = is_in(path.view(), settings.input_path.view()) ||
                                   path.view() == settings.input_path.view() ||
                                   path.view() == settings.home_folder.view();
        // What is on another device is the user's, and mounted here.
        if (fits && !is_workspaces && sys(SYS_lstat, path.c_str(), &status) == 0 &&
            status.st_dev == device)
            fits = (settings.endpoint || !S_ISSOCK(status.st_mode)) && add(path, status, arena);
    });
    return fits;
}

bool SavedFiles::add(const abi::Path& path, const struct stat& status, Arena& arena) {
    constexpr std::size_t kMostBytes = 512 << 20;
    size_ += status.st_size;
    if (entries_.is_full() || size_ > kMostBytes) return false;
    std::optional<Bytes> content = Bytes{};
    if (S_ISREG(status.st_mode)) content = read_content(arena, serve::File(path.c_str()).fd());
    if (abi::Path target; S_ISLNK(status.st_mode) && read_link(path.c_str(), target)) {
        const std::string_view copy = copy_of(arena, target.view());
        content = Bytes(reinterpret_cast<const std::uint8_t*>(copy.begin()), copy.size() + 1);
    }
    return content && !entries_.add({copy_of(arena, path.view()), status, *content}).path.empty();
}

const char* SavedFiles::find(std::string_view path) const {
    const Entry* const found = std::ranges::lower_bound(entries_, path, {}, &Entry::path);
    return found != entries_.end() && found->path == path ? found->path.begin() : nullptr;
}

bool SavedFiles::keeps(std::string_view folder, std::string_view name) const {
    return find(joined(folder, name).view()) != nullptr;
}

bool SavedFiles::is_intact(const Entry& entry, const struct stat& now, bool compares_content) {
    const struct stat& saved = entry.status;
    if (now.st_ino != saved.st_ino || now.st_mode != saved.st_mode) return false;
    // A socket that is made anew would lead nowhere.
    if (S_ISDIR(now.st_mode) || S_ISSOCK(now.st_mode)) return true;
    return now.st_size == saved.st_size && is_same_time(now.st_mtim, saved.st_mtim) &&
           (entry.twin == nullptr || entry.twin->status.st_ino == now.st_ino) &&
           (!compares_content || !S_ISREG(now.st_mode) ||
            has_content(serve::File(entry.path.begin()).fd(), entry.content));
}

/// Keeps the file itself if only its content has changed, since the guest may have mapped it.
bool SavedFiles::rewrite(const Entry& entry, const struct stat& now) {
    const char* const path = entry.path.begin();
    return S_ISREG(now.st_mode) && now.st_ino == entry.status.st_ino &&
           now.st_mode == entry.status.st_mode && entry.status.st_nlink == 1 && now.st_nlink == 1 &&
           sys(SYS_llistxattr, path, nullptr, 0) <= 0 &&
           write_content(serve::File(path, O_WRONLY).fd(), entry.content);
}

void SavedFiles::make(const Entry& entry) {
    const char* const path = entry.path.begin();
    const mode_t mode = entry.status.st_mode;
    serve::remove_tree(AT_FDCWD, path);
    if (entry.twin != nullptr) {
        sys(SYS_link, entry.twin->path.begin(), path);
    } else if (S_ISDIR(mode)) {
        sys(SYS_mkdir, path, S_IRWXU);
    } else if (S_ISLNK(mode)) {
        sys(SYS_symlink, entry.content.data(), path);
    } else if (S_ISREG(mode)) {
        write_content(
            serve::File(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR).fd(),
            entry.content);
    } else {
        sys(SYS_mknod, path, mode, 0);
    }
}

void SavedFiles::sweep(const Entry& folder) const {
    const serve::File list(folder.path.begin(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    list.for_each_entry([&](const char* name, std::uint64_t) {
        if (!keeps(folder.path, name)) serve::remove_tree(list.fd(), name);
    });
}

/// Gives the file its permissions and dates, and notes which it now is.
void SavedFiles::settle(Entry& entry) {
    const char* const path = entry.path.begin();
    struct stat now{};
    sys(SYS_lstat, path, &now);
    entry.status.st_ino = now.st_ino;
    if (now.st_mode != entry.status.st_mode && !S_ISLNK(now.st_mode))
        sys(SYS_fchmodat, AT_FDCWD, path, entry.status.st_mode & kPermissions, 0, 0, abi::kOwnCall);
    const std::array dates{entry.status.st_atim, entry.status.st_mtim};
    if (!is_same_time(now.st_mtim, entry.status.st_mtim))
        sys(SYS_utimensat, AT_FDCWD, path, dates.data(), AT_SYMLINK_NOFOLLOW, 0, abi::kOwnCall);
}

bool SavedFiles::mend(bool compares_content) {
    bool has_made = false;
    bool has_swept = false;
    for (Entry& entry : entries_) {
        struct stat now{};
        sys(SYS_lstat, entry.path.begin(), &now);
        if (!is_intact(entry, now, compares_content)) {
            if (!rewrite(entry, now)) make(entry);
            if (!S_ISDIR(entry.status.st_mode)) settle(entry);
            has_made = true;
        } else if (S_ISDIR(now.st_mode) && !is_same_time(now.st_mtim, entry.status.st_mtim)) {
            sweep(entry);
            has_swept = true;
        }
    }
    for (Entry& entry : entries_) {
        if ((has_made || has_swept) && S_ISDIR(entry.status.st_mode)) settle(entry);
    }
    return has_made;
}

}  // namespace branchfuzz::runtime
