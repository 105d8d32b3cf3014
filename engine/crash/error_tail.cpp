#include "engine/crash/error_tail.h"

#include <fcntl.h>
#include <poll.h>

#include <array>

#include "tracer/base/error.h"

namespace branchfuzz {

ErrorTail::ErrorTail() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0)
        throw Error("cannot create a pipe: {}.\nRaise `ulimit -n`, or lower -j.", errno_text());
    reader_ = Descriptor(ends[0]);
    writer_ = Descriptor(ends[1]);
    thread_ = std::jthread([this](const std::stop_token& stop) {
        for (pollfd readable{reader_.get(), POLLIN, 0}; !stop.stop_requested();) {
            poll(&readable, 1, -1);
            const std::scoped_lock held(mutex_);
            drain();
        }
    });
}

ErrorTail::~ErrorTail() {
    thread_.request_stop();
    // To wake the thread. If the pipe is full, it is awake.
    [[maybe_unused]] const ssize_t written = write(writer_.get(), "", 1);
}

std::string ErrorTail::path() const {
    return fmt::format("/proc/self/fd/{}", writer_.get());
}

std::string ErrorTail::take() {
    const std::scoped_lock held(mutex_);
    drain();
    return std::exchange(text_, {});
}

/// One read takes all that a pipe holds.
void ErrorTail::drain() {
    std::array<char, 1 << 16> buffer;
    const ssize_t size = read(reader_.get(), buffer.data(), buffer.size());
    if (size > 0) text_.append(buffer.data(), size);
    if (text_.size() > kKept) text_.erase(0, text_.size() - kKept);
}

}  // namespace branchfuzz
