#pragma once

#include <mutex>
#include <string>
#include <thread>

#include "tracer/base/descriptor.h"

namespace branchfuzz {

/// A pipe for a target's standard error, which keeps only the end however much is written.
class ErrorTail {
public:
    /// Go says where it has panicked before it lists all of its goroutines.
    static constexpr std::size_t kKept = 64 << 10;

    ErrorTail();
    ~ErrorTail();

    /// What this process can open to write to it.
    [[nodiscard]] std::string path() const;
    /// The end of what was written since the last call.
    std::string take();

private:
    void drain();

    Descriptor reader_;
    Descriptor writer_;
    std::mutex mutex_;
    std::string text_;
    std::jthread thread_;
};

}  // namespace branchfuzz
