#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "tracer/base/bytes.h"

namespace branchfuzz {

/// libFuzzer's byte-level mutations. It has global state, so a process has one.
class LibFuzzer {
public:
    /// Only the first call's seed counts.
    static LibFuzzer& instance(std::uint32_t seed);

    /// Calls `work` where it may use `mutate`, and waits for it. Callers take turns, and a turn
    /// costs two thread switches, so `work` should make a batch.
    virtual void run(const std::function<void()>& work) = 0;

    /// Changes `data` once, to between 1 and `capacity` bytes. Only within `run`.
    static void mutate(Bytes& data, std::size_t capacity);

protected:
    ~LibFuzzer() = default;
};

}  // namespace branchfuzz
