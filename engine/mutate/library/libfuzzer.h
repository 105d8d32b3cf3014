#pragma once

#include <cstdint>
#include <functional>

namespace branchfuzz {

/// libFuzzer's byte-level mutations. It has global state, so a process has one.
class LibFuzzer {
public:
    /// Only the first call's seed counts.
    static LibFuzzer& instance(std::uint32_t seed);

    /// Calls `work` where it may use LLVMFuzzerMutate, and waits for it. That costs two thread
    /// switches, so `work` should make a batch. For one thread at a time.
    virtual void run(const std::function<void()>& work) = 0;

protected:
    ~LibFuzzer() = default;
};

}  // namespace branchfuzz
