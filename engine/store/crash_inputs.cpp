#include "engine/store/crash_inputs.h"

#include <algorithm>

#include "engine/store/campaign_folder.h"
#include "engine/store/shelf.h"
#include "tracer/base/error.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kLargestInput = 1U << 30;

bool has_crash_folder(const fs::path& folder) {
    std::error_code ignored;
    return is_instance(folder) && fs::is_directory(folder / "crashes", ignored);
}

/// AFL++ renames `crashes` to `crashes.DATE` when it resumes.
void add_crash_folders(const fs::path& instance, std::vector<fs::path>& folders) {
    std::error_code ignored;
    for (const fs::path& entry : fs::directory_iterator(instance, ignored)) {
        const std::string name = entry.filename();
        if ((name.starts_with("crashes") || name == kMemoryErrorsFolder) &&
            fs::is_directory(entry, ignored))
            folders.push_back(entry);
    }
}

bool is_note(const InputFile& file) {
    const fs::path name = file.path.filename();
    return name == "README.txt" || name == "HONGGFUZZ.REPORT.TXT";
}

/// Its locations have no meaning, since its modules are dropped.
CrashRecord record_at(const fs::path& path) {
    ModuleSet modules;
    return read_crash_record(Spool::of_file(path), path, modules, as_recorded);
}

/// A record that cannot be read is reported when its turn comes.
std::size_t size_of_input(const InputFile& file) {
    try {
        return is_crash_record(file.path) ? read_crash_input(file).size() : file.size;
    } catch (const Error&) {
        return 0;
    }
}

}  // namespace

std::vector<InputFile> list_crashes(const fs::path& path) {
    std::vector<fs::path> folders;
    std::error_code ignored;
    if (has_crash_folder(path)) add_crash_folders(path, folders);
    for (const fs::path& entry : fs::directory_iterator(path, ignored)) {
        if (has_crash_folder(entry)) add_crash_folders(entry, folders);
    }
    if (folders.empty()) folders.push_back(path);
    std::ranges::sort(folders);

    std::vector<InputFile> files;
    for (const fs::path& folder : folders)
        std::ranges::move(list_inputs(folder), std::back_inserter(files));
    if (fs::is_directory(path, ignored)) std::erase_if(files, is_note);
    return files;
}

InputFile find_one_crash(const fs::path& path, std::string_view verb) {
    const std::vector<InputFile> files = list_crashes(path);
    if (files.size() == 1) return files.front();
    throw Error(
        "{} takes one input, and {} holds {} crashes.\nName a file; `triage` lists the smallest of "
        "each group.",
        verb, shown(path), files.size());
}

Bytes read_crash_input(const InputFile& file) {
    if (file.content) return *file.content;
    if (is_crash_record(file.path)) return record_at(file.path).input;
    if (file.size > kLargestInput)
        throw Error("{} is over the limit of 1 GiB for an input.", shown(file.path));
    return read_file(file.path, file.size);
}

bool is_finding(const fs::path& path) {
    if (is_crash_record(path)) return record_at(path).outcome.kind != Outcome::Kind::exited;
    // A copy keeps its name, and one of ours has a key in that.
    const std::string name = path.filename();
    const fs::path shelf = fs::absolute(path).lexically_normal().parent_path();
    return note_in_name(name, "sig") || note_in_name(name, "key") ||
           (is_instance(shelf.parent_path()) && (shelf.filename().native().starts_with("crashes") ||
                                                 shelf.filename().native().starts_with("hangs")));
}

Schedule schedule_of(const fs::path& finding) {
    if (is_crash_record(finding)) return record_at(finding).schedule;
    return static_cast<Schedule>(
        number_in_name(finding.filename().native(), "schedule").value_or(kUsualSchedule));
}

std::optional<Bytes> read_seed(const InputFile& file, std::size_t largest) {
    // The size of a record says nothing of its input's.
    if (file.size <= largest || !is_crash_record(file.path)) {
        std::optional<Bytes> input = read_input(file, largest);
        if (!input || !starts_as_crash_record(*input)) return input;
    }
    try {
        Bytes input = read_crash_input(file);
        if (input.size() <= largest) return input;
        throw Error("the input in {} is over the limit of {} bytes.", shown(file.path), largest);
    } catch (const Error& error) {
        warn(fmt::format("{}\nIt is skipped.", error.what()));
        return std::nullopt;
    }
}

std::size_t largest_crash_input(const std::vector<InputFile>& files) {
    std::size_t largest = 0;
    for (const InputFile& file : files) largest = std::max(largest, size_of_input(file));
    return std::min(largest, kLargestInput);
}

}  // namespace branchfuzz
