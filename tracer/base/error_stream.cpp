#include "tracer/base/error_stream.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

namespace branchfuzz {
namespace {

class ErrorStream {
public:
    ErrorStream() {
        std::thread([this] { serve(); }).detach();
    }

    void write(std::string_view text) {
        constexpr std::size_t kMostWaiting = 1 << 20;
        std::unique_lock held(mutex_);
        if (waiting_.size() > kMostWaiting) {
            has_dropped_ = true;
            return;
        }
        waiting_ += text;
        changed_.notify_all();
        if (!is_blocked_) is_blocked_ = !await_writer(held, std::chrono::milliseconds(250));
    }

    bool is_blocked() {
        const std::scoped_lock held(mutex_);
        return is_blocked_;
    }

    void flush() {
        std::unique_lock held(mutex_);
        await_writer(held, std::chrono::seconds(1));
    }

private:
    bool await_writer(std::unique_lock<std::mutex>& held, std::chrono::milliseconds patience) {
        return changed_.wait_for(held, patience, [&] { return waiting_.empty() && !is_writing_; });
    }

    [[noreturn]] void serve() {
        for (std::unique_lock held(mutex_);;) {
            changed_.wait(held, [&] { return !waiting_.empty(); });
            std::string text = std::exchange(waiting_, {});
            if (std::exchange(has_dropped_, false))
                text += "warning: lines are left out here, since nobody was reading them\n";
            is_writing_ = true;
            held.unlock();
            send(text);
            held.lock();
            is_writing_ = false;
            is_blocked_ = is_blocked_ && !waiting_.empty();
            changed_.notify_all();
        }
    }

    static void send(std::string_view text) {
        for (pollfd room{STDERR_FILENO, POLLOUT, 0}; !text.empty();) {
            const ssize_t sent = ::write(STDERR_FILENO, text.data(), text.size());
            if (sent >= 0) {
                text.remove_prefix(sent);
            } else if (errno != EAGAIN || poll(&room, 1, -1) < 0) {
                if (errno != EINTR) return;
            }
        }
    }

    std::mutex mutex_;
    std::condition_variable changed_;
    std::string waiting_;
    bool is_writing_ = false;
    bool is_blocked_ = false;
    bool has_dropped_ = false;
};

ErrorStream& error_stream() {
    // Never destroyed, since its thread may be in a write that does not end.
    static auto* const kStream = new ErrorStream;
    return *kStream;
}

}  // namespace

void write_to_stderr(std::string_view text) {
    error_stream().write(text);
}

bool stderr_is_blocked() {
    return error_stream().is_blocked();
}

void flush_stderr() {
    error_stream().flush();
}

}  // namespace branchfuzz
