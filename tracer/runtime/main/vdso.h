#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "tracer/runtime/machine/context.h"

namespace branchfuzz::runtime {

/// The kernel's functions that the runtime stands in for: those of the vDSO that would make runs
/// differ, and the legacy vsyscall page, which cannot be read. The rest of the vDSO is translated.
class Vdso {
public:
    explicit Vdso(bool repeatable);

    /// The system call that does what the function at `pc` does.
    [[nodiscard]] std::optional<long> call_at(Address pc) const;

private:
    struct Function {
        Address pc;
        long call;
    };

    std::size_t count_ = 0;
    std::array<Function, 8> functions_{};
};

}  // namespace branchfuzz::runtime
