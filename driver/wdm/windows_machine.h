#pragma once

#include <array>

#include "driver/core/profiler.h"
#include "driver/wdm/ddk.h"

namespace branchfuzz::driver {

/// The real CPU, under the Windows kernel.
class WindowsMachine final : public Machine {
public:
    using PmiRoutine = void (*)(void* trap_frame);

    constexpr WindowsMachine(PmiRoutine on_pmi, PKDEFERRED_ROUTINE on_dpc)
        : on_pmi_(on_pmi), on_dpc_(on_dpc) {}

    [[nodiscard]] bool is_simulated() const override { return false; }
    Cpuid cpuid(std::uint32_t leaf) override;
    std::uint32_t current_cpu() override;
    std::uint64_t read_msr(Msr msr) override;
    void write_msr(Msr msr, std::uint64_t value) override;
    std::uint32_t read_apic(void* page, std::uint32_t offset) override;
    void write_apic(void* page, std::uint32_t offset, std::uint32_t value) override;
    void queue_dpc() override;
    Irql raise_irql(Irql level) override;
    void lower_irql(Irql level) override;

    std::uint32_t cpu_count() override;
    KvaShadow kva_shadow() override;
    void pin(std::uint32_t cpu) override;
    void unpin() override;
    void* allocate(std::size_t size) override;
    void release(void* memory) override;
    void* map_apic(std::uint64_t physical_address) override;
    void unmap_apic(void* page) override;
    bool claim_pmu() override;
    void release_pmu() override;
    bool set_pmi_handler(bool installed) override;
    void flush_dpcs() override;

private:
    void prepare_dpcs();

    PmiRoutine on_pmi_;
    PKDEFERRED_ROUTINE on_dpc_;
    std::array<KDPC, Profiler::kMostCpus> dpcs_{};
    bool dpcs_prepared_ = false;
    GROUP_AFFINITY affinity_before_{};
    HANDLE counters_ = nullptr;
};

}  // namespace branchfuzz::driver
