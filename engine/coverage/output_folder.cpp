#include "engine/coverage/output_folder.h"

#include <fcntl.h>

#include <algorithm>
#include <climits>
#include <map>
#include <set>

#include "tracer/base/error.h"

namespace branchfuzz {
namespace {

/// The extension stays last, since a program may look at it.
std::string numbered(const fs::path& name, std::size_t number, std::string_view suffix) {
    constexpr std::size_t kLongestExtension = 16;
    const std::string extension =
        name.extension().native().size() <= kLongestExtension ? name.extension() : "";
    const std::string end =
        (number > 1 ? fmt::format(".{}", number) : "") + extension + std::string(suffix);
    return name.native().substr(
               0, std::min(name.native().size() - extension.size(), NAME_MAX - end.size())) +
           end;
}

void make_folder(const fs::path& folder) {
    std::error_code error;
    fs::create_directories(folder, error);
    if (!error && access(folder.c_str(), W_OK | X_OK) != 0)
        error = {errno, std::generic_category()};
    if (error)
        throw Error("cannot write to the folder {}: {}.\nGive -o a folder that you can make.",
                    shown(folder), error.message());
}

}  // namespace

void check_apart(const fs::path& output, const fs::path& inputs) {
    std::error_code ignored;
    if (!is_within(fs::weakly_canonical(fs::absolute(output), ignored),
                   fs::canonical(inputs, ignored)))
        return;
    throw Error("writing to {} would change the inputs in {}.\nGive -o another path.",
                shown(output), shown(inputs));
}

void make_empty_folder(const fs::path& folder) {
    make_folder(folder);
    if (fs::is_empty(folder)) return;
    throw Error(
        "{} is not empty, and nothing in it is overwritten.\nGive -o a new folder, or an empty "
        "one.",
        shown(folder));
}

std::vector<std::string> distinct_names(const std::vector<InputFile>& files,
                                        std::string_view suffix) {
    std::vector<std::string> names;
    std::set<std::string> used;
    std::map<std::string, std::size_t> numbers;
    for (const InputFile& file : files) {
        std::size_t& number = numbers[file.path.filename()];
        std::string name;
        do {
            name = numbered(file.path.filename(), ++number, suffix);
        } while (!used.insert(name).second);
        names.push_back(std::move(name));
    }
    return names;
}

std::vector<fs::path> copy_inputs(const std::vector<InputFile>& files, const fs::path& folder) {
    if (!files.empty()) make_folder(folder);
    const std::vector<std::string> names = distinct_names(files);
    std::vector<fs::path> copies(files.size());
    for (std::size_t i = 0; i < files.size(); ++i) {
        const Bytes content = files[i].content ? *files[i].content : read_file(files[i].path);
        for (std::size_t number = 1;; ++number) {
            const fs::path& path = copies[i] = folder / numbered(names[i], number, {});
            const fs::file_status status = fs::symlink_status(path);
            if (!fs::exists(status)) write_all(open_for_writing(path, O_EXCL).get(), content, path);
            if (!fs::exists(status) || (fs::is_regular_file(status) && read_file(path) == content))
                break;
        }
    }
    return copies;
}

}  // namespace branchfuzz
