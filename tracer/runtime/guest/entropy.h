#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "tracer/runtime/context.h"

namespace branchfuzz::runtime {

struct EntropyState {
    std::atomic<std::uint64_t> drawn;
};

/// Random bytes that are the same in every run.
class Entropy {
public:
    explicit Entropy(EntropyState& state) : state_(state) {}

    std::uint64_t next();
    /// Fills guest memory, and returns what getrandom would.
    long fill(Address buffer, std::uint64_t size);
    /// The same for the `count` iovecs at `parts`.
    long fill_parts(Address parts, std::uint64_t count);

    /// The guest is opening `path`. Only after a random device has been opened are reads looked at.
    void note_open(std::string_view path);
    [[nodiscard]] bool is_random_device(int fd) const;

private:
    EntropyState& state_;
    bool device_opened_ = false;
};

}  // namespace branchfuzz::runtime
