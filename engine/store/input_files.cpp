#include "engine/store/input_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "engine/store/report_files.h"
#include "tracer/base/error.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

void skip(const fs::path& path, std::string_view reason) {
    warn(fmt::format("{} is skipped: {}", shown(path), reason));
}

class Lister {
public:
    /// Returns why `path` gives no input, or nothing.
    std::string add(const fs::path& path) {
        struct stat status{};
        if (stat(path.c_str(), &status) != 0) return errno_text();
        if (S_ISDIR(status.st_mode)) return add_folder(path);
        if (!S_ISREG(status.st_mode)) return "it is not a regular file";
        files_.push_back({path, static_cast<std::size_t>(status.st_size)});
        return {};
    }

    std::vector<InputFile> take() { return std::move(files_); }

private:
    std::string add_folder(const fs::path& folder) {
        std::error_code error;
        if (fs::exists(folder / "fuzzer_setup", error) &&
            fs::is_directory(folder / "queue", error)) {
            return add_folder(folder / "queue");
        }
        // A folder that can be listed and not entered gives no input either.
        if (access(folder.c_str(), R_OK | X_OK) != 0) return errno_text();
        // Links may lead to a folder twice, or in a circle.
        if (!visited_.insert(fs::canonical(folder, error)).second) return {};
        std::vector<fs::path> entries(fs::directory_iterator(folder, error),
                                      fs::directory_iterator{});
        if (error) return error.message();
        // They differ only in their last names, so this is the order of paths, and much quicker.
        std::ranges::sort(entries, {}, &fs::path::native);
        for (const fs::path& entry : entries) {
            if (entry.filename().native().starts_with('.') && fs::is_directory(entry, error))
                continue;
            if (const std::string reason = add(entry); !reason.empty()) skip(entry, reason);
        }
        return {};
    }

    std::vector<InputFile> files_;
    std::set<fs::path> visited_;
};

}  // namespace

std::vector<InputFile> list_inputs(const fs::path& path) {
    Lister lister;
    if (const std::string reason = lister.add(path); !reason.empty()) {
        throw Error(
            "cannot read inputs from {}: {}.\nGive -i a file or a folder that you can read.",
            shown(path), reason);
    }
    if (const std::optional<std::string> kind = describe_report_at(path)) {
        warn_once(fmt::format(
            "{} is {}, and is run as an input.\nGive -i the inputs that it is about. To compare "
            "with a JSON report, give it to --baseline of `cov` or `triage`.",
            shown(path), *kind));
    }
    return lister.take();
}

std::optional<Bytes> read_input(const InputFile& file, std::size_t largest) {
    try {
        Bytes bytes = file.size > largest ? Bytes{}
                      : file.content      ? *file.content
                                          : read_file(file.path, largest + 1);
        if (file.size <= largest && bytes.size() <= largest) return bytes;
        skip(file.path,
             fmt::format("it is over the limit of {} bytes, which `fuzz -G` raises up to 1G",
                         largest));
    } catch (const Error& error) {
        warn(fmt::format("{} It is skipped.", error.what()));
    }
    return std::nullopt;
}

}  // namespace branchfuzz
