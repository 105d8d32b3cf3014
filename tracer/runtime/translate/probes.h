#pragma once

#include "tracer/runtime/translate/branch_log.h"
#include "tracer/runtime/translate/region.h"

namespace branchfuzz::runtime {

/// Emits the instructions that observe covered code.
class Probes {
public:
    explicit Probes(CodeCache& cache);

    [[nodiscard]] bool counts() const { return !logs_ && !logs_compares_; }
    [[nodiscard]] bool logs_compares() const { return logs_compares_; }
    [[nodiscard]] bool logs() const { return logs_; }
    [[nodiscard]] bool counts_arrivals() const { return counts_arrivals_; }

    /// Counts the edge from `from` to `pc` in `region`.
    void emit_count(abi::Place from, const Region& region, Address pc);
    /// Appends to the branch log. A record with a target takes it from r11, and uses rcx,
    /// which must be spilled.
    void emit_log(LogRecord::Kind kind, Address pc, std::uint8_t not_taken = 0);
    void emit_call_log(Address return_address);

    /// The edge's counter, which is the same in every process of the target.
    std::uint32_t& counter(abi::Place from, abi::Place to);

private:
    CodeCache& cache_;
    bool logs_;
    bool logs_compares_;
    bool counts_arrivals_;
};

}  // namespace branchfuzz::runtime
