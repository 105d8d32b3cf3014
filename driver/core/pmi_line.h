#pragma once

#include "driver/core/detect.h"

namespace branchfuzz::driver {

/// What all traced CPUs share: the claim on the PMU, the PMI handler, and the way to each CPU's
/// performance entry in the local vector table (LVT). They are held only while a CPU is traced.
class PmiLine {
public:
    constexpr explicit PmiLine(Machine& machine) : machine_(machine) {}

    /// Checks the LVT of `cpu` too. Unless it refuses, a `release` must follow.
    Refusal acquire(std::uint32_t cpu);
    void release();
    /// Gives everything back if nobody uses it. False if the system would not let go of the
    /// handler; the driver must then stay loaded, and try again.
    bool close_if_unused();

    // For the current CPU, at any IRQL.
    std::uint32_t read_lvt();
    void write_lvt(std::uint32_t entry);
    void mask() { write_lvt(read_lvt() | apic::kMasked); }
    void unmask() { write_lvt(read_lvt() & ~apic::kMasked); }

private:
    Refusal open(std::uint32_t cpu);
    Refusal reach_lvt();

    Machine& machine_;
    std::uint32_t users_ = 0;
    bool pmu_claimed_ = false;
    bool handler_installed_ = false;
    /// The mode and page of the APIC; 0 until they are known.
    std::uint64_t apic_base_ = 0;
    /// Null in x2APIC mode.
    void* apic_page_ = nullptr;
};

}  // namespace branchfuzz::driver
