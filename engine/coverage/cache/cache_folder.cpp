#include "engine/coverage/cache/cache_folder.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>

namespace branchfuzz {
namespace {

constexpr std::string_view kCacheHeader = "branchfuzz runs 1\n";
constexpr std::size_t kLargestCacheSection = 256 << 20;
constexpr std::string_view kDraftPrefix = ".draft-";

void start_checksum(XXH3_state_t& state, std::string_view name) {
    XXH3_64bits_reset(&state);
    XXH3_64bits_update(&state, name.data(), name.size());
}

ByteView bytes_of_checksum(const std::uint64_t& checksum) {
    return {reinterpret_cast<const std::uint8_t*>(&checksum), sizeof checksum};
}

/// Throws an Error if it is no entry of that name.
CacheEntry read_cache_entry(const fs::path& path, std::uint64_t largest) {
    CacheEntry entry{Spool::of_file(path)};
    const Spool& file = entry.file;
    if (file.size() < kCacheHeader.size() + sizeof entry.checksum || file.size() > largest ||
        as_text(file.read(0, kCacheHeader.size())) != kCacheHeader)
        throw DamagedRecord("it is no entry");

    const std::uint64_t end = file.size() - sizeof entry.checksum;
    constexpr std::uint64_t kStep = 1 << 20;
    XXH3_state_t state{};
    start_checksum(state, path.filename().native());
    for (std::uint64_t at = 0; at < end; at += kStep) {
        const Bytes bytes = file.read(at, std::min(kStep, end - at));
        XXH3_64bits_update(&state, bytes.data(), bytes.size());
    }
    entry.checksum = XXH3_64bits_digest(&state);
    if (!std::ranges::equal(file.read(end, sizeof entry.checksum),
                            bytes_of_checksum(entry.checksum)))
        throw DamagedRecord("it fails its checksum");

    Section section = section_at(file, kCacheHeader.size());
    for (; section.end() < end; section = section_at(file, section.end()))
        entry.pieces.push_back(section);
    const Bytes summary = entry.unpack(section);
    ByteView rest = summary;
    entry.footprint = Footprint::take_from(rest);
    entry.summary.assign(rest.begin(), rest.end());
    return entry;
}

struct CachedFile {
    fs::file_time_type used;
    std::uintmax_t size;
    fs::path path;
};

/// The last to be used comes first.
std::vector<CachedFile> list_cached_files(const fs::path& folder) {
    std::vector<CachedFile> files;
    std::error_code error;
    for (fs::directory_iterator each(folder, error); each != fs::directory_iterator();
         each.increment(error)) {
        const CachedFile file{each->last_write_time(error), each->file_size(error), each->path()};
        if (!error) files.push_back(file);
    }
    std::ranges::sort(files, std::greater(), &CachedFile::used);
    return files;
}

/// A write beyond it would end the process.
std::uint64_t largest_file_allowed() {
    rlimit limit{};
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : 0;
}

}  // namespace

Bytes CacheEntry::unpack(const Section& piece) const {
    return unpack_section(file, piece, kLargestCacheSection);
}

std::optional<CacheFolder> CacheFolder::open(const fs::path& path, CacheLimits limits) {
    std::error_code ignored;
    fs::create_directories(path.parent_path(), ignored);
    mkdir(path.c_str(), S_IRWXU);
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
        status.st_uid != geteuid() || (status.st_mode & (S_IRWXG | S_IRWXO)) != 0)
        return std::nullopt;
    return CacheFolder(path, limits);
}

std::optional<CacheEntry> CacheFolder::find(const std::string& name) const try {
    const fs::path path = path_ / name;
    CacheEntry entry = read_cache_entry(path, limits_.bytes);
    if (!entry.footprint.holds()) return std::nullopt;
    utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
    return entry;
} catch (const Error&) {
    return std::nullopt;
}

std::vector<std::string> CacheFolder::names(std::string_view prefix) const {
    std::vector<std::string> names;
    for (const CachedFile& file : list_cached_files(path_)) {
        if (file.path.filename().native().starts_with(prefix))
            names.push_back(file.path.filename());
    }
    return names;
}

void CacheFolder::prune() const {
    const fs::file_time_type now = fs::file_time_type::clock::now();
    std::uint64_t bytes = 0;
    std::size_t entries = 0;
    for (const CachedFile& file : list_cached_files(path_)) {
        // A command that was killed has left its draft.
        const bool is_draft = file.path.filename().native().starts_with(kDraftPrefix);
        bytes += file.size;
        if (bytes > limits_.bytes || ++entries > limits_.entries ||
            now - file.used > (is_draft ? std::chrono::hours(24) : limits_.unused))
            unlink(file.path.c_str());
    }
}

CacheDraft::CacheDraft(const CacheFolder& folder, const std::string& name)
    : folder_(folder),
      path_(folder.path_ / name),
      staging_(folder.path_ / fmt::format("{}XXXXXX", kDraftPrefix)),
      file_(mkostemp(staging_.data(), O_CLOEXEC)),
      room_(std::min(folder.limits_.bytes / 2, largest_file_allowed())) {
    start_checksum(checksum_, name);
    write(as_bytes(kCacheHeader));
}

std::optional<std::uint64_t> CacheDraft::finish(const Footprint& footprint, ByteView summary) {
    Bytes content;
    footprint.append_to(content);
    content.insert(content.end(), summary.begin(), summary.end());
    add_section(SectionHeader::Kind::summary, content);
    const std::uint64_t checksum = XXH3_64bits_digest(&checksum_);
    write(bytes_of_checksum(checksum));
    if (!file_ || rename(staging_.c_str(), path_.c_str()) != 0) return std::nullopt;
    file_ = {};
    folder_.prune();
    return checksum;
}

void CacheDraft::add_section(SectionHeader::Kind kind, ByteView content) {
    if (content.size() > kLargestCacheSection) give_up();
    if (file_) write(pack_section(kind, 0, content));
}

void CacheDraft::write(ByteView bytes) try {
    if (bytes.size() > room_) give_up();
    if (!file_) return;
    room_ -= bytes.size();
    XXH3_64bits_update(&checksum_, bytes.data(), bytes.size());
    write_all(file_.get(), bytes, path_);
} catch (const Error&) {
    give_up();
}

void CacheDraft::give_up() {
    if (file_) unlink(staging_.c_str());
    file_ = {};
}

}  // namespace branchfuzz
