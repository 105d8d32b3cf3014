#include "engine/replay/output.h"

#include <unistd.h>

#include "tracer/base/error.h"

namespace branchfuzz {

Output::Output(const fs::path& path) : path_(path.empty() ? "standard output" : path) {
    if (path.empty()) return;
    std::error_code ignored;
    is_new_ = !fs::exists(fs::symlink_status(path, ignored));
    file_ = open_for_writing(path, 0);
}

std::string Output::text_of(const std::function<void(Output&)>& produce) {
    Output out;
    produce(out);
    return std::move(out.buffer_);
}

Output::~Output() {
    if (is_new_ && !is_started_) unlink(path_.c_str());
}

void Output::fill(const std::function<void()>& produce) {
    try {
        produce();
        flush();
    } catch (const ReaderGone&) {
        buffer_.clear();
    }
}

int Output::descriptor() {
    if (!file_) return STDOUT_FILENO;
    if (!std::exchange(is_started_, true)) {
        // It fails for a pipe or a terminal, which hold nothing.
        [[maybe_unused]] const int result = ftruncate(file_.get(), 0);
    }
    return file_.get();
}

void Output::flush() {
    write_all(descriptor(), as_bytes(buffer_), path_);
    buffer_.clear();
}

}  // namespace branchfuzz
