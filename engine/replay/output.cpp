#include "engine/replay/output.h"

#include <unistd.h>

#include "tracer/base/error.h"

namespace branchfuzz {

namespace {

struct ReaderHasGone {};

}  // namespace

Output::Output(const fs::path& path) : path_(path.empty() ? "standard output" : path) {
    if (path.empty()) return;
    std::error_code ignored;
    is_new_ = !fs::exists(fs::symlink_status(path, ignored));
    file_ = open_for_writing(path, 0);
}

Output::~Output() {
    if (is_new_ && !is_started_) unlink(path_.c_str());
}

void Output::fill(const std::function<void()>& produce) {
    try {
        produce();
        flush();
    } catch (const ReaderHasGone&) {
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
    try {
        write_all(descriptor(), as_bytes(buffer_), path_);
    } catch (const Error&) {
        if (errno == EPIPE) throw ReaderHasGone{};
        throw;
    }
    buffer_.clear();
}

void check_output_is_no_input(const fs::path& output, const fs::path& input) {
    std::error_code ignored;
    if (!fs::equivalent(output, input, ignored)) return;
    throw Error("-o would overwrite {}, which is being read.\nGive it another path.", shown(input));
}

}  // namespace branchfuzz
