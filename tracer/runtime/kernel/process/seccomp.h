#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <array>
#include <atomic>
#include <optional>

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime {

/// The guest's seccomp filters. Linux would apply them to the runtime's own calls too, so they are
/// kept and run here. All processes of a run share them, and each thread names its newest one, or
/// 0. No tracer and no listener is ever attached, so the calls that a filter hands to those fail.
class SeccompFilters {
public:
    struct Mark {
        std::uint32_t filters;
        std::uint32_t instructions;
    };

    [[nodiscard]] Mark mark() const { return {filter_count_, instruction_count_}; }
    void rewind(const Mark& mark);

    /// Nothing if the call may go on; else its result.
    std::optional<long> judge(Call& call) const;
    /// The same for INT 0x80. If it may not, the thread's registers have the result.
    bool allows_legacy_call(Kernel& kernel, Thread& thread) const;

    static long seccomp(Call& call);
    /// For prctl.
    static long set_mode(Call& call, std::uint64_t mode, Address program);
    static int mode_of(const Thread& thread);

private:
    struct Filter {
        std::uint32_t first;
        std::uint32_t size;
        std::uint32_t previous;
    };

    long install(Call& call, Address program, std::uint64_t flags);
    std::optional<long> judge(Kernel& kernel, Thread& thread, const seccomp_data& data) const;

    std::atomic<std::uint32_t> filter_count_;
    std::atomic<std::uint32_t> instruction_count_;
    std::array<Filter, 1024> filters_;
    std::array<sock_filter, 1U << 16> instructions_;
};

}  // namespace branchfuzz::runtime
