#pragma once

#include <fmt/core.h>

#include <functional>
#include <string>

#include "engine/store/input_files.h"

namespace branchfuzz {

/// A file or standard output, written in large pieces.
class Output {
public:
    /// An empty path is standard output. Throws an Error if the file cannot be written, so that no
    /// work is wasted; but it keeps what it holds, or stays away, until there is something to
    /// write.
    explicit Output(const fs::path& path);
    /// All that `produce` writes.
    static std::string text_of(const std::function<void(Output&)>& produce);
    Output(const Output&) = delete;
    Output& operator=(const Output&) = delete;
    ~Output();

    /// Calls `produce`, which writes all that there is. It is cut short, and that is no error, if
    /// the reader has had enough, as `head` has.
    void fill(const std::function<void()>& produce);

    void write(std::string_view text) {
        constexpr std::size_t kPieceSize = 1 << 16;
        buffer_ += text;
        if (buffer_.size() >= kPieceSize && !path_.empty()) flush();
    }

    template <typename... Args>
    void print(fmt::format_string<Args...> format, Args&&... args) {
        write(fmt::format(format, std::forward<Args>(args)...));
    }

    /// For writing to it directly.
    int descriptor();
    [[nodiscard]] const fs::path& name() const { return path_; }

private:
    Output() = default;
    void flush();

    fs::path path_;
    Descriptor file_;
    bool is_new_ = false;
    bool is_started_ = false;
    std::string buffer_;
};

}  // namespace branchfuzz
