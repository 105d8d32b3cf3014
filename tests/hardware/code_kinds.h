#pragma once

#include <vector>

#include "tracer/abi/channel.h"

namespace branchfuzz::testing {

/// Which of a process's code may be stepped in a quicker way than by single instructions.
class CodeKinds {
public:
    using Ranges = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

    CodeKinds() = default;
    /// With `may_skip`, what is not covered need not be stepped at all.
    CodeKinds(const abi::Channel& channel, pid_t tid, bool may_skip);

    /// It is a module's and cannot be written, so the program does not notice a breakpoint in it.
    [[nodiscard]] bool is_fixed(std::uint64_t address) const;
    [[nodiscard]] bool can_skip(std::uint64_t address) const;
    /// Where skipping must end.
    [[nodiscard]] const Ranges& covered() const { return covered_; }

private:
    Ranges covered_;
    Ranges uncovered_;
    bool may_skip_ = false;
};

}  // namespace branchfuzz::testing
