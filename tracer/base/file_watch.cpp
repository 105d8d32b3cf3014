#include "tracer/base/file_watch.h"

#include <sys/stat.h>

namespace branchfuzz {

FileWatch::Stamp FileWatch::stamp_of(const fs::path& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return {};
    return {status.st_ino, status.st_size,
            (status.st_mtim.tv_sec * 1'000'000'000) + status.st_mtim.tv_nsec};
}

void FileWatch::add(const fs::path& path, Stamp stamp) {
    const std::scoped_lock held(mutex_);
    stamps_.try_emplace(path, stamp);
}

void FileWatch::check() const {
    const std::scoped_lock held(mutex_);
    for (const auto& [path, stamp] : stamps_) {
        if (stamp_of(path) != stamp) throw ProgramReplaced(path);
    }
}

}  // namespace branchfuzz
