#pragma once

#include <cstddef>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/store/input_files.h"

namespace branchfuzz {

/// A folder of inputs named `id:000000,NOTES`, `id:000001,NOTES` and so on. Each appears whole, by
/// rename, and none is ever changed or removed. Thread-safe.
class Shelf {
public:
    struct Item {
        std::size_t id = 0;
        InputFile file;
    };

    /// Creates the folder if need be. `staging` is a file beside it.
    Shelf(fs::path folder, fs::path staging, Outlives outlives = Outlives::process);

    /// What it held when it was opened, in order of id.
    [[nodiscard]] const std::vector<Item>& earlier() const { return earlier_; }
    [[nodiscard]] std::size_t size() const;

    /// If it throws, nothing has changed.
    Item add(ByteView input, std::string_view notes);

private:
    fs::path folder_;
    fs::path staging_;
    Outlives outlives_;
    std::vector<Item> earlier_;
    mutable std::mutex mutex_;
    std::size_t next_id_ = 0;
    std::size_t added_ = 0;
};

/// The value of the note `key` in a name such as `id:000001,sig:11`.
std::optional<std::string> note_in_name(std::string_view name, std::string_view key);
std::optional<std::uint64_t> number_in_name(std::string_view name, std::string_view key);

}  // namespace branchfuzz
