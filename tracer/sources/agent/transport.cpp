#include "tracer/sources/agent/transport.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <optional>
#include <thread>

#include "tracer/base/files.h"
#include "tracer/base/interrupt.h"
#include "tracer/base/spawn.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

using namespace std::chrono_literals;
using Time = std::chrono::steady_clock;

/// A machine that has crashed closes no connection.
constexpr auto kLongestSilence = 30s;

struct Pipe {
    Pipe() {
        std::array<int, 2> ends{};
        if (pipe2(ends.data(), O_CLOEXEC) != 0)
            throw Error("cannot create a pipe: {}.\nRaise `ulimit -n`, or lower -j.", errno_text());
        reader = Descriptor(ends[0]);
        writer = Descriptor(ends[1]);
    }

    Descriptor reader;
    Descriptor writer;
};

class CommandTransport final : public Transport {
public:
    CommandTransport(const std::string& command, const fs::path& folder) {
        fcntl(errors_.get(), F_SETFL, O_APPEND);
        fcntl(input_.writer.get(), F_SETFL, O_NONBLOCK);
        fcntl(output_.reader.get(), F_SETFL, O_NONBLOCK);
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, input_.reader.get(), STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&actions, output_.writer.get(), STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, errors_.get(), STDERR_FILENO);
        posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
        if (std::error_code ignored; fs::is_directory(folder, ignored))
            posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
        posix_spawnattr_t attributes;
        posix_spawnattr_init(&attributes);
        // So that Ctrl-C reaches only the engine, which ends in good order.
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
        const std::vector<std::string> words{"sh", "-c", command};
        const int error =
            posix_spawn(&pid_, "/bin/sh", &actions, &attributes, to_argv(words).data(), environ);
        posix_spawnattr_destroy(&attributes);
        posix_spawn_file_actions_destroy(&actions);
        if (error != 0) throw Error("cannot start /bin/sh: {}.", errno_text(error));
        // The other pipe's far end stays open here, so that a write never raises SIGPIPE.
        output_.writer = {};
    }

    /// An agent cleans up and exits when its streams close.
    ~CommandTransport() override {
        input_.writer = {};
        output_.reader = {};
        if (wait_for_end(3s)) return;
        kill(-pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
    }

    std::size_t read(std::span<char> room) override {
        for (;;) {
            const ssize_t size = ::read(output_.reader.get(), room.data(), room.size());
            if (size > 0) return size;
            if (size == 0) fail();
            wait_for({output_.reader.get(), POLLIN, 0});
        }
    }

    void write(std::string_view bytes) override {
        throw_if_interrupted();
        while (!bytes.empty()) {
            const ssize_t size = ::write(input_.writer.get(), bytes.data(), bytes.size());
            if (size > 0) bytes.remove_prefix(size);
            if (size < 0) wait_for({input_.writer.get(), POLLOUT, 0});
        }
        constexpr off_t kMostErrorText = 1 << 20;
        if (lseek(errors_.get(), 0, SEEK_END) > kMostErrorText)
            std::ignore = ftruncate(errors_.get(), 0);
    }

private:
    /// The end of the command is watched as well as its streams, since what it has started (as wine
    /// does a server) may keep those open.
    void wait_for(pollfd stream) {
        constexpr int kLookMilliseconds = 100;
        // In looks and not by the clock, so that suspending the engine does not drop the link.
        for (auto silence = 0ms; silence < kLongestSilence; silence += kLookMilliseconds * 1ms) {
            throw_if_interrupted();
            const bool had_ended = status_.has_value();
            if (poll(&stream, 1, kLookMilliseconds) > 0) return;
            if (had_ended) fail();
            wait_for_end(0s);
        }
        throw LinkDown("the agent's command has been silent for {} seconds{}",
                       kLongestSilence.count(), last_words());
    }

    bool wait_for_end(Time::duration patience) {
        for (const auto deadline = Time::now() + patience; !status_;) {
            int status = 0;
            if (waitpid(pid_, &status, WNOHANG) != 0) {
                status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
            } else if (Time::now() >= deadline) {
                break;
            } else {
                std::this_thread::sleep_for(1ms);
            }
        }
        return status_.has_value();
    }

    [[noreturn]] void fail() {
        wait_for_end(1s);
        if (!status_) throw LinkDown("the agent's command has closed its output{}", last_words());
        throw LinkDown("the agent's command has ended with status {}{}", *status_, last_words());
    }

    [[nodiscard]] std::string last_words() const {
        constexpr off_t kLongest = 400;
        std::string text(kLongest, '\0');
        const off_t start = std::max<off_t>(lseek(errors_.get(), 0, SEEK_END) - kLongest, 0);
        text.resize(std::max<ssize_t>(pread(errors_.get(), text.data(), text.size(), start), 0));
        std::erase(text, '\r');
        text.erase(text.find_last_not_of("\n ") + 1);
        std::ranges::replace(text, '\n', ' ');
        return text.empty() ? "" : fmt::format(", after printing \"{}\"", printable(text));
    }

    Pipe input_;
    Pipe output_;
    /// A file, since a pipe could fill while nobody reads it.
    Descriptor errors_{memfd_create("agent-errors", MFD_CLOEXEC)};
    pid_t pid_ = 0;
    std::optional<int> status_;
};

}  // namespace

std::unique_ptr<Transport> start_command(const std::string& command, const fs::path& folder) {
    return std::make_unique<CommandTransport>(command, folder);
}

}  // namespace branchfuzz
