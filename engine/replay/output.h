#pragma once

#include <fmt/core.h>

#include <string>

#include "tracer/base/files.h"

namespace branchfuzz {

/// Thrown when the reader has had enough, as `head` has. It is no error.
struct OutputClosed {};

/// A file or standard output, written in large pieces. What is not flushed is lost.
class Output {
public:
    /// An empty path is standard output. A file keeps what it holds until the first write. Throws
    /// an Error if it cannot be written.
    explicit Output(const fs::path& path);

    void write(std::string_view text) {
        constexpr std::size_t kPieceSize = 1 << 16;
        buffer_ += text;
        if (buffer_.size() >= kPieceSize) flush();
    }

    template <typename... Args>
    void print(fmt::format_string<Args...> format, Args&&... args) {
        write(fmt::format(format, std::forward<Args>(args)...));
    }

    void flush();
    /// For writing to it directly.
    int descriptor();
    [[nodiscard]] const fs::path& name() const { return path_; }

private:
    fs::path path_;
    Descriptor file_;
    bool is_started_ = false;
    std::string buffer_;
};

/// Throws an Error if writing to `output` would overwrite `input`.
void check_output_is_no_input(const fs::path& output, const fs::path& input);

}  // namespace branchfuzz
