#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace branchfuzz::serve {

/// Reads a descriptor line by line, without the heap. A line of 8 KiB or more is dropped.
class LineReader {
public:
    explicit LineReader(int fd) : fd_(fd) {}

    /// The next whole line without its end, valid until the next call.
    std::optional<std::string_view> next();

private:
    int fd_;
    std::array<char, 8192> buffer_;
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
};

/// Removes and returns what comes before the first `separator`, and removes that too.
std::string_view take_field(std::string_view& line, char separator);

}  // namespace branchfuzz::serve
