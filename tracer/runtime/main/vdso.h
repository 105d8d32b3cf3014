#pragma once

#include <elf.h>

#include <array>
#include <cstddef>
#include <optional>

#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime {

/// The kernel's functions that the runtime stands in for: those of the vDSO that would make runs
/// differ, and the legacy vsyscall page, which cannot be read. The rest of the vDSO is translated.
class Vdso {
public:
    explicit Vdso(bool repeatable);
    /// For the native CPU: stands in for all functions of a copy of the vDSO, which cannot be
    /// executed. A call of one faults. The guest is told of the copy in `auxiliary`.
    Vdso(Arena& arena, Elf64_auxv_t* auxiliary);

    /// The system call that does what the function at `pc` does.
    [[nodiscard]] std::optional<long> call_at(Address pc) const;
    /// Does that for a thread at the function's start, and returns from it. False if that faults.
    static bool carry_out(Kernel& kernel, Thread& thread, long number);

private:
    struct Function {
        Address pc;
        long call;
    };

    /// `shift` is how far from Linux's vDSO the guest's is.
    void add(const char* name, long call, Address shift = 0);
    void add_varying(Address shift = 0);

    std::size_t count_ = 0;
    std::array<Function, 8> functions_{};
};

}  // namespace branchfuzz::runtime
