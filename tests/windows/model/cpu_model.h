/// A machine with BTS, written from the Intel SDM and Microsoft's rules for IRQLs. It shares no
/// constant with the driver. It is freestanding, since a test-only driver links it too.
#pragma once

#include <array>
#include <cstdint>

#include "driver/core/profiler.h"

namespace branchfuzz::testing {

/// The first thing that would have crashed or hung a real machine is kept as the `violation`.
class CpuModel : public driver::Machine {
public:
    static constexpr std::uint32_t kCpus = 3;
    static constexpr std::uint32_t kLvtMasked = 0x10000;

    struct Registers {
        bool operator==(const Registers&) const = default;

        /// With LBR and BTS_OFF_USR on, and a debug store for PEBS, as others may leave them.
        std::uint64_t debugctl = 0x401;
        std::uint64_t ds_area = 0xffff'8000'0bad'0000;
        std::uint32_t lvt = kLvtMasked | 0xfe;
        std::uint64_t apic_base = 0xfee0'0800;
        std::uint64_t misc_enable = 0x85'0089;
        /// Leaf 1 of an Alder Lake.
        std::uint32_t signature = 0x9'0672;
        std::uint32_t features_ecx = 0x7ffa'fbff;
        std::uint32_t features_edx = 0xbfeb'fbff;
    };

    struct Traits {
        const char* vendor = "GenuineIntel";
        driver::KvaShadow kva_shadow = driver::KvaShadow::off;
        bool pmu_busy = false;
        bool ignores_debugctl = false;
        bool ignores_ds_area = false;
        /// How many branches late a PMI comes.
        std::uint32_t skid = 0;
        /// DPCs wait for `run_dpcs`, or a flush.
        bool delays_dpcs = false;
        /// Of the two readings of the maximum, the one that writes a record further.
        bool writes_at_maximum = false;
    };

    struct Memory {
        void* (*allocate)(std::size_t size);
        void (*release)(void* memory);
    };

    enum class Fate : std::uint8_t { not_recorded, stored, dropped };

    constexpr CpuModel(driver::Profiler& profiler, Memory memory)
        : profiler_(profiler), memory_(memory) {}

    /// Whether a thread can run on `cpu` just now.
    [[nodiscard]] bool is_passive(std::uint32_t cpu) const;
    /// Takes a branch there, and any interrupt that falls due.
    Fate branch(std::uint32_t cpu, std::uint64_t from, std::uint64_t to);
    /// A counter overflows, or a late PMI arrives at last. A masked LVT entry loses it.
    void raise_pmi(std::uint32_t cpu);
    void run_dpcs();
    void use_x2apic();

    [[nodiscard]] const char* violation() const { return violation_; }
    /// What the driver has not given back; null if nothing.
    [[nodiscard]] const char* held() const;
    [[nodiscard]] std::uint64_t pmis() const { return pmis_; }

    std::array<Registers, kCpus> registers;
    Traits traits;

    [[nodiscard]] bool is_simulated() const override { return true; }
    driver::Cpuid cpuid(std::uint32_t leaf) override;
    std::uint32_t current_cpu() override;
    std::uint64_t read_msr(driver::Msr msr) override;
    void write_msr(driver::Msr msr, std::uint64_t value) override;
    std::uint32_t read_apic(void* page, std::uint32_t offset) override;
    void write_apic(void* page, std::uint32_t offset, std::uint32_t value) override;
    void queue_dpc() override;
    driver::Irql raise_irql(driver::Irql level) override;
    void lower_irql(driver::Irql level) override;
    std::uint32_t cpu_count() override;
    driver::KvaShadow kva_shadow() override;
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

protected:
    ~CpuModel() = default;

    /// Comes before each call of the interface. Returns whether the call is to fail, if it can.
    virtual bool intercept() { return false; }
    /// Comes as a branch gets its fate, before any interrupt that it causes.
    virtual void on_branch(std::uint64_t /*from*/, std::uint64_t /*to*/, Fate /*fate*/) {}

private:
    struct Core {
        driver::Irql irql = driver::Irql::passive;
        /// The APIC has accepted one, and the IRQL holds it off.
        bool pmi_waits = false;
        /// Branches until a late PMI; 0 if none is on its way.
        std::uint32_t pmi_countdown = 0;
        bool dpc_queued = false;
        /// It may still be running the handler that was removed.
        bool may_be_in_handler = false;
    };

    struct Block {
        std::uint64_t start = 0;
        std::uint64_t size = 0;
    };

    void require(bool holds, const char* otherwise);
    bool enter_passive_call();
    Registers& enter_register_call();
    [[nodiscard]] bool is_allocated(std::uint64_t address, std::uint64_t size) const;
    std::uint32_t& lvt_in_page(void* page, std::uint32_t offset);
    Fate store(std::uint32_t cpu, std::uint64_t from, std::uint64_t to);
    void deliver(std::uint32_t cpu, bool flushing = false);

    driver::Profiler& profiler_;
    Memory memory_;
    std::array<Core, kCpus> cores_;
    std::array<Block, 16> blocks_;
    std::uint32_t current_ = 0;
    bool pinned_ = false;
    bool apic_mapped_ = false;
    bool pmu_claimed_ = false;
    bool handler_installed_ = false;
    std::uint64_t pmis_ = 0;
    const char* violation_ = nullptr;
};

}  // namespace branchfuzz::testing
