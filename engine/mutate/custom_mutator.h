#pragma once

#include <sys/types.h>

#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "tracer/base/files.h"

namespace branchfuzz {

/// A harness's LLVMFuzzerCustomMutator and LLVMFuzzerCustomCrossOver, in a process of their own
/// that is started again if it crashes or hangs. Thread-safe.
class CustomMutator {
public:
    struct Library {
        fs::path path;
        /// NAME=VALUE, on top of this process's environment.
        std::vector<std::string> environment;
    };

    /// Whether the file names either function. It runs none of its code.
    static bool is_in(const fs::path& library);

    explicit CustomMutator(Library library) : library_(std::move(library)) {}
    CustomMutator(const CustomMutator&) = delete;
    CustomMutator& operator=(const CustomMutator&) = delete;
    ~CustomMutator() { stop(); }

    /// Replaces each of `mutants`. False if this batch is left to the built-in mutations: the
    /// library has failed, or has only a crossover and it is not its turn.
    bool mutate(ByteView parent, ByteView donor, std::span<Bytes> mutants, std::size_t largest,
                std::uint32_t seed);

private:
    bool start(std::uint32_t seed);
    bool exchange(ByteView parent, ByteView donor, std::span<Bytes> mutants, std::size_t largest,
                  std::uint32_t seed);
    bool receive(void* to, std::size_t size);
    void stop();

    Library library_;
    std::mutex mutex_;
    pid_t pid_ = 0;
    Descriptor socket_;
    std::uint8_t functions_ = 0;
    int failures_in_a_row_ = 0;
    bool has_failed_ = false;
};

}  // namespace branchfuzz
