#include "engine/crash/first_throw.h"

namespace branchfuzz {

InnerCalls innermost_of(std::span<const ActiveCall> frames) {
    constexpr std::size_t kMost = 48;
    const std::span<const ActiveCall> inner = frames.last(std::min(frames.size(), kMost));
    return {inner.rbegin(), inner.rend()};
}

void FirstThrow::on_landing(std::span<const ActiveCall> frames, std::size_t depth) {
    depth_ = calls_.empty() || depth_ == 0 ? depth : std::min(depth_, depth);
    if (calls_.empty()) calls_ = innermost_of(frames);
    is_unwinding_ = true;
}

void FirstThrow::on_call(CodeGuide::ExceptionRole role) {
    using enum CodeGuide::ExceptionRole;
    if (role == begins_catch) {
        ++handlers_;
        is_unwinding_ = false;
    } else if (role == ends_catch) {
        // A handler that throws is ended too, on the way out of it.
        if (--handlers_ <= 0 && !is_unwinding_) finish();
    } else if (role == rethrows_pointer && calls_.empty()) {
        calls_ = last_caught_;
        depth_ = 0;
        is_unwinding_ = true;
    }
}

void FirstThrow::finish() {
    if (!calls_.empty()) last_caught_ = std::exchange(calls_, {});
    handlers_ = 0;
    is_unwinding_ = false;
}

}  // namespace branchfuzz
