#include "engine/store/shelf.h"

#include <algorithm>
#include <charconv>

#include "tracer/base/error.h"

namespace branchfuzz {

Shelf::Shelf(fs::path folder, fs::path staging, Outlives outlives)
    : folder_(std::move(folder)), staging_(std::move(staging)), outlives_(outlives) {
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
        earlier_.push_back({*id, std::move(file)});
        next_id_ = std::max(next_id_, *id + 1);
    }
    std::ranges::stable_sort(earlier_, {}, &Item::id);
}

std::size_t Shelf::size() const {
    const std::scoped_lock held(mutex_);
    return earlier_.size() + added_;
}

Shelf::Item Shelf::add(ByteView input, std::string_view notes) {
    const std::scoped_lock held(mutex_);
    Item item{next_id_, {folder_ / fmt::format("id:{:06},{}", next_id_, notes), input.size()}};
    write_by_rename(item.file.path, input, staging_, outlives_);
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
