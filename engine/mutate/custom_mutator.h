#pragma once

#include <mutex>
#include <optional>
#include <span>

#include "tracer/base/files.h"
#include "tracer/process/contained_program.h"

namespace branchfuzz {

/// A harness's LLVMFuzzerCustomMutator and LLVMFuzzerCustomCrossOver, in a process of their own
/// that is contained as the target is, and is started again if it crashes or hangs. Thread-safe.
class CustomMutator {
public:
    /// Whether the file defines either function. It runs none of its code.
    static bool is_in(const fs::path& library);

    explicit CustomMutator(TargetSpec harness) : harness_(std::move(harness)) {}

    /// Replaces each of `mutants`. False if this batch is left to the built-in mutations: the
    /// library has failed, or has only a crossover and it is not its turn.
    bool mutate(ByteView parent, ByteView donor, std::span<Bytes> mutants, std::size_t largest,
                std::uint32_t seed);

private:
    bool start(std::uint32_t seed);
    bool exchange(ByteView parent, ByteView donor, std::span<Bytes> mutants, std::size_t largest,
                  std::uint32_t seed);
    bool receive(void* to, std::size_t size);

    TargetSpec harness_;
    std::mutex mutex_;
    std::optional<ContainedProgram> helper_;
    Descriptor socket_;
    std::uint8_t functions_ = 0;
    int failures_in_a_row_ = 0;
    bool has_failed_ = false;
};

}  // namespace branchfuzz
