#pragma once

#include <string_view>

#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/translate/region_map.h"

namespace branchfuzz::runtime::check {

/// Tells the engine of a run's memory error. The program goes on after one, and of several the
/// first is told. But a grave error outranks a lesser one; and one before the first use of the
/// input, or at a place of --known-error, ranks below all others, so that what every run does hides
/// nothing.
class Reporter {
public:
    Reporter(abi::Channel& channel, const RegionMap& regions)
        : channel_(channel), regions_(regions) {}

    /// Whether the error would take the place of the run's.
    [[nodiscard]] bool is_news(const abi::MemoryError& error, Thread& thread,
                               bool is_in_callee = false) const;

    /// The thread is before the guilty instruction, or at the start of the function `callee`, or in
    /// that system call.
    void report(Kernel& kernel, Thread& thread, const abi::MemoryError& error,
                std::string_view callee);

    /// Shows in the trace that the block is allocated or freed here, if the engine watches it.
    void note_block(Kernel& kernel, Thread& thread, std::uint32_t number, int signal) const;

private:
    [[nodiscard]] std::atomic<std::uint8_t>& rank_so_far() const;
    [[nodiscard]] std::uint8_t rank_of(const abi::MemoryError& error, Thread& thread,
                                       bool is_in_callee) const;
    [[nodiscard]] bool is_known(Thread& thread, bool is_in_callee) const;
    /// The words near the top of the stack that point into covered code.
    void find_callers(Thread& thread, std::span<abi::Place> callers) const;
    [[nodiscard]] abi::Place place_of(Address address) const;
    void describe(abi::CrashReport& crash, Thread& thread, bool is_in_callee) const;

    abi::Channel& channel_;
    const RegionMap& regions_;
    /// That of the reported error alone.
    std::uint64_t signature_ = 0;
};

}  // namespace branchfuzz::runtime::check
