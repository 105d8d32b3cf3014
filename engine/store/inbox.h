#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/store/input_files.h"

namespace branchfuzz {

/// Notices the files that other fuzzers write: in the queues of a campaign's other instances, and
/// anywhere in some foreign folders.
///
/// Nothing is assumed of their names or dates. afl-fuzz renumbers its queue when it resumes, and a
/// copy may have an old date, or be seen half written. So a file is reported whenever it is new or
/// has changed, and the reader goes by its content. Hidden files and folders are left out.
class Inbox {
public:
    struct Delivery {
        /// The name of the instance or of the folder.
        std::string source;
        /// In order of name. Paths are kept as text, which takes a fifth of the memory.
        std::vector<std::string> files;
    };

    /// `own` is this fuzzer's instance folder.
    Inbox(fs::path own, std::vector<fs::path> foreign_folders)
        : own_(std::move(own)), foreign_folders_(std::move(foreign_folders)) {}

    /// What has come or changed since the last call. A folder that cannot be read is tried again
    /// then.
    std::vector<Delivery> look();

private:
    struct Sighting {
        std::uint64_t version = 0;
        /// It has been the same for long, in a folder whose files are not rewritten.
        bool is_final = false;
    };

    void scan(const std::string& folder, bool is_queue, std::vector<std::string>& files);

    fs::path own_;
    std::vector<fs::path> foreign_folders_;
    /// By a hash of the path.
    std::unordered_map<std::uint64_t, Sighting> seen_;
};

}  // namespace branchfuzz
