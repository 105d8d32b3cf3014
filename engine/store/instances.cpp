#include "engine/store/instances.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

namespace branchfuzz {
namespace {

constexpr std::array kShelves{"queue",       "crashes",  "hangs",   "memory-errors",
                              "unconfirmed", "variants", "records", "in-flight"};

void lock(const Descriptor& held, const fs::path& instance) {
    // A file system with no locks gives another error, and is used without them.
    if (flock(held.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
    throw Error(
        "another fuzzer is writing to {}.\nStop it, give -o another folder, or work beside it "
        "with -S NAME.",
        shown(instance));
}

/// A FIFO would block the campaign, and a link could lead its writes to any file of the user's.
void check_plain(const fs::path& path) {
    std::error_code ignored;
    const fs::file_status status = fs::symlink_status(path, ignored);
    if (!fs::exists(status) || fs::is_regular_file(status)) return;
    throw Error(
        "{} is {}, where a campaign keeps a plain file.\nRemove it, and run the command again.",
        shown(path), fs::is_symlink(status) ? "a link" : "a folder or a special file");
}

}  // namespace

bool is_instance_name(std::string_view name) {
    constexpr std::size_t kLongest = 32;
    return !name.empty() && name.size() <= kLongest &&
           std::ranges::all_of(name, [](unsigned char letter) {
               return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
           });
}

bool is_instance(const fs::path& folder) {
    std::error_code ignored;
    return fs::is_directory(folder / "queue", ignored);
}

bool holds_inputs(const fs::path& instance) {
    return std::ranges::any_of(kShelves, [&](const char* shelf) {
        std::error_code missing;
        return !fs::is_empty(instance / shelf, missing) && !missing;
    });
}

bool is_part_of_instance(const fs::path& path, const fs::path& instance) {
    if (!is_within(path, instance)) return false;
    // AFL++ renames `crashes` to `crashes.DATE` when it resumes.
    const std::string first = *path.lexically_relative(instance).begin();
    const bool is_shelf = std::ranges::count(kShelves, first.substr(0, first.find('.'))) != 0;
    std::error_code ignored;
    return is_shelf ? fs::is_directory(instance / first, ignored)
                    : std::ranges::count(kInstanceFiles, first) != 0;
}

std::vector<fs::path> list_instances(const fs::path& root) {
    std::vector<fs::path> instances;
    std::error_code error;
    for (fs::directory_iterator entry(root, error); !error && entry != fs::directory_iterator{};
         entry.increment(error)) {
        if (!entry->path().filename().native().starts_with('.') && is_instance(*entry))
            instances.push_back(*entry);
    }
    std::ranges::sort(instances);
    return instances;
}

InstanceLock::InstanceLock(const fs::path& instance) {
    std::error_code error;
    fs::create_directories(instance, error);
    folder_ = Descriptor(open(instance.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!folder_) {
        throw Error(
            "cannot create the output folder {}: {}.\nGive -o a folder that you can write to.",
            shown(instance), error ? error.message() : errno_text());
    }
    lock(folder_, instance);
    for (const std::string_view name : kInstanceFiles) check_plain(instance / name);
    for (const char* name : kShelves) {
        if (!fs::is_symlink(instance / name, error)) continue;
        throw Error(
            "{} is a link, where a campaign keeps a folder of its own.\nPut a copy of the folder "
            "in its place.",
            shown(instance / name));
    }
    file_ = open_for_writing(instance / ".lock", O_APPEND);
    lock(file_, instance);
}

}  // namespace branchfuzz
