#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/store/input_files.h"

namespace branchfuzz {

/// A folder of inputs named `id:000000,NOTES`, `id:000001,NOTES` and so on. Each appears whole, by
/// rename and once the disk has it, and none is ever changed or removed. Thread-safe.
class Shelf {
public:
    struct Item {
        std::size_t id = 0;
        InputFile file;
    };

    struct NewInput {
        Bytes data;
        std::string notes;
    };

    /// Creates the folder if need be. Unfinished files beside it start with the name `staging`.
    Shelf(fs::path folder, fs::path staging);

    /// What it held when it was opened, in order of id.
    [[nodiscard]] const std::vector<Item>& earlier() const { return earlier_; }
    [[nodiscard]] std::size_t size() const { return earlier_.size() + added_; }

    /// If it throws, nothing has changed.
    Item add(ByteView input, std::string_view notes);
    /// Adds them in order, with one wait for the disk, and takes each off the list as it is added.
    /// On a full disk that may be only the first few.
    void add_some(std::deque<NewInput>& inputs);
    /// The id that the next input gets.
    [[nodiscard]] std::size_t next_id() const { return next_id_; }

private:
    Item publish(const fs::path& staged, std::string_view notes, std::size_t size);

    fs::path folder_;
    fs::path staging_;
    std::vector<Item> earlier_;
    std::mutex mutex_;
    std::atomic<std::size_t> next_id_ = 0;
    std::atomic<std::size_t> added_ = 0;
};

/// The value of the note `key` in a name such as `id:000001,sig:11`.
std::optional<std::string> note_in_name(std::string_view name, std::string_view key);
std::optional<std::uint64_t> number_in_name(std::string_view name, std::string_view key);

}  // namespace branchfuzz
