#pragma once

#include <sys/types.h>

#include <string>

#include "tracer/abi/channel.h"
#include "tracer/base/descriptor.h"
#include "tracer/base/shared_memory.h"

namespace branchfuzz {

/// A channel, and the warden that is started on it. The warden and all below it outlive neither
/// this object nor the engine.
class WardenProcess {
public:
    explicit WardenProcess(std::size_t input_room)
        : memory_(sizeof(abi::Channel) + input_room),
          channel_(*static_cast<abi::Channel*>(memory_.data())) {}
    WardenProcess(const WardenProcess&) = delete;
    WardenProcess& operator=(const WardenProcess&) = delete;
    ~WardenProcess() { stop(); }

    [[nodiscard]] abi::Channel& channel() const { return channel_; }
    /// 0 before `start` and after `stop`.
    [[nodiscard]] pid_t pid() const { return pid_; }
    /// It has ended by itself, or been killed.
    [[nodiscard]] bool has_exited() const;

    /// The channel's launch must be planned. `extra`, unless negative, is abi::kHelperFd.
    void start(int output, int errors, int extra = -1);
    /// Lets a warden go on that waits for its tracer.
    void release();
    void stop();

private:
    SharedMemory memory_;
    abi::Channel& channel_;
    pid_t pid_ = 0;
    Descriptor lifeline_;
};

/// Keeps what a program prints, for the last line of it.
class LastWords {
public:
    LastWords();

    [[nodiscard]] int descriptor() const { return file_.get(); }
    /// As it may be shown.
    [[nodiscard]] std::string line() const;

private:
    Descriptor file_;
};

}  // namespace branchfuzz
