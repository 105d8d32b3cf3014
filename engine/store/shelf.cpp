#include "engine/store/shelf.h"

#include <algorithm>
#include <charconv>

#include "tracer/base/error.h"
#include "tracer/base/log.h"

namespace branchfuzz {

Shelf::Shelf(fs::path folder, fs::path staging)
    : folder_(std::move(folder)), staging_(std::move(staging)) {
    std::error_code error;
    fs::create_directories(folder_, error);
    if (!error && access(folder_.c_str(), W_OK) != 0) error = {errno, std::generic_category()};
    if (error) {
        throw Error("cannot write to {}: {}.\nGive -o a folder that you can write to.",
                    shown(folder_), error.message());
    }
    for (InputFile& file : list_inputs(folder_)) {
        const std::optional<std::uint64_t> id = number_in_name(file.path.filename().native(), "id");
        if (!id) continue;
        next_id_ = std::max<std::size_t>(next_id_, *id + 1);
        if (fs::is_symlink(file.path, error)) {
            warn(shown(file.path) +
                 " is skipped: it is a link, which could lead to any file of yours");
        } else {
            earlier_.push_back({*id, std::move(file)});
        }
    }
    std::ranges::stable_sort(earlier_, {}, &Item::id);
}

Shelf::Item Shelf::add(ByteView input, std::string_view notes) {
    const std::scoped_lock held(mutex_);
    stage_file(
        folder_, [&](int fd) { write_all(fd, input, folder_); }, staging_, Outlives::machine);
    Item item = publish(staging_, notes, input.size());
    flush_folder(folder_);
    return item;
}

void Shelf::add_some(std::deque<NewInput>& inputs) {
    // A flush of the whole file system also waits for what others have written.
    constexpr std::size_t kMostFlushedSingly = 8;
    const std::scoped_lock held(mutex_);
    const Outlives outlives =
        inputs.size() <= kMostFlushedSingly ? Outlives::machine : Outlives::process;
    const auto staged = [&](std::size_t index) {
        return fmt::format("{}-{}", staging_.native(), index);
    };
    std::size_t count = 0;
    try {
        for (; count < inputs.size(); ++count)
            stage_file(
                folder_, [&](int fd) { write_all(fd, inputs[count].data, folder_); }, staged(count),
                outlives);
    } catch (const DiskFull&) {
        unlink(staged(count).c_str());
        if (count == 0) throw;
    }
    if (outlives == Outlives::process) flush_file_system(folder_);
    for (std::size_t index = 0; index < count; ++index, inputs.pop_front())
        publish(staged(index), inputs.front().notes, inputs.front().data.size());
    flush_folder(folder_);
}

Shelf::Item Shelf::publish(const fs::path& staged, std::string_view notes, std::size_t size) {
    Item item{next_id_, {folder_ / fmt::format("id:{:06},{}", next_id_.load(), notes), size}};
    rename_file(staged, item.file.path);
    ++next_id_;
    ++added_;
    return item;
}

std::optional<std::string> note_in_name(std::string_view name, std::string_view key) {
    while (!name.empty()) {
        const std::string_view note = name.substr(0, name.find(','));
        if (note.starts_with(key) && note.substr(key.size()).starts_with(':')) {
            return std::string(note.substr(key.size() + 1));
        }
        name.remove_prefix(std::min(note.size() + 1, name.size()));
    }
    return std::nullopt;
}

std::optional<std::uint64_t> number_in_name(std::string_view name, std::string_view key) {
    const std::string text = note_in_name(name, key).value_or("");
    std::uint64_t number = 0;
    const bool is_number =
        std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc{};
    return is_number ? std::optional(number) : std::nullopt;
}

}  // namespace branchfuzz
