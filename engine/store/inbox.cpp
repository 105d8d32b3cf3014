#include "engine/store/inbox.h"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <memory>

#include "engine/store/instances.h"
#include "tracer/base/hash.h"

namespace branchfuzz {
namespace {

/// After this long a file in a queue is not looked at again, which matters on a network.
constexpr std::time_t kSettlingSeconds = 120;

std::uint64_t version_of(const struct stat& status) {
    const std::array<std::int64_t, 4> marks{status.st_size, status.st_ctim.tv_sec,
                                            status.st_ctim.tv_nsec,
                                            static_cast<std::int64_t>(status.st_ino)};
    return XXH3_64bits(marks.data(), sizeof marks);
}

bool is_fuzzers_instance(const fs::path& folder) {
    std::error_code ignored;
    return is_instance(folder) && fs::exists(folder / "fuzzer_setup", ignored);
}

}  // namespace

std::vector<Inbox::Delivery> Inbox::look() {
    std::vector<Delivery> deliveries;
    const auto visit = [&](const fs::path& source, const fs::path& folder, bool is_queue) {
        std::vector<std::string> files;
        scan(folder, is_queue, files);
        std::ranges::sort(files);
        if (!files.empty()) deliveries.push_back({source.filename(), std::move(files)});
    };
    for (const fs::path& instance : list_instances(own_.parent_path())) {
        if (instance.filename() != own_.filename()) visit(instance, instance / "queue", true);
    }
    for (const fs::path& folder : foreign_folders_)
        visit((folder / "").lexically_normal().parent_path(), folder, false);
    return deliveries;
}

void Inbox::scan(const std::string& folder, bool is_queue, std::vector<std::string>& files) {
    // Of an instance, only the queue holds inputs.
    if (!is_queue && is_fuzzers_instance(folder)) {
        std::error_code ignored;
        if (!fs::equivalent(folder, own_, ignored)) scan(folder + "/queue", true, files);
        return;
    }
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
    if (!listing) return;
    const std::time_t now = std::time(nullptr);
    while (const dirent* entry = readdir(listing.get())) {
        if (entry->d_name[0] == '.') continue;
        std::string path = folder + '/' + entry->d_name;
        const std::uint64_t key = hash_bytes(as_bytes(path));
        if (const auto known = seen_.find(key); known != seen_.end() && known->second.is_final)
            continue;
        struct stat status{};
        if (lstat(path.c_str(), &status) != 0) continue;
        // A link to a folder is not followed, since it may lead in a circle.
        if (S_ISDIR(status.st_mode) && !is_queue) scan(path, false, files);
        // In a stranger's queue, a link could bring any file of the user's into the corpus.
        if (S_ISLNK(status.st_mode) && (is_queue || stat(path.c_str(), &status) != 0)) continue;
        if (!S_ISREG(status.st_mode) || status.st_size == 0) continue;

        const Sighting sighting{version_of(status),
                                is_queue && now - status.st_ctim.tv_sec > kSettlingSeconds};
        if (std::exchange(seen_[key], sighting).version != sighting.version)
            files.push_back(std::move(path));
    }
}

}  // namespace branchfuzz
