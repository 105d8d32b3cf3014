#include "tests/windows/model/cpu_model.h"

#include <utility>

namespace branchfuzz::testing {
namespace {

using driver::Irql;

constexpr std::uint64_t kTrAndBts = 0xc0;
constexpr std::uint64_t kBtint = 0x100;
constexpr std::uint64_t kOffUser = 0x400;
constexpr std::uint64_t kOffKernel = 0x200;
constexpr std::uint64_t kExtendedApic = 0x400;
constexpr std::uint64_t kRecord = 24;
constexpr std::uint32_t kDebugStoreFeature = 1U << 21;
constexpr int kUncleared = 0xcc;

std::uint64_t& word_at(std::uint64_t address) {
    return *reinterpret_cast<std::uint64_t*>(address);
}

}  // namespace

// The CPU.

bool CpuModel::is_passive(std::uint32_t cpu) const {
    return cores_[cpu].irql == Irql::passive;
}

CpuModel::Fate CpuModel::branch(std::uint32_t cpu, std::uint64_t from, std::uint64_t to) {
    const std::uint64_t control = registers[cpu].debugctl;
    // A record that crosses the boundary is stored, kernel address and all.
    const bool in_kernel = (from & to) >> 63 != 0;
    const bool records =
        (control & kTrAndBts) == kTrAndBts && (control & (in_kernel ? kOffKernel : kOffUser)) == 0;
    const Fate fate = records ? store(cpu, from, to) : Fate::not_recorded;
    on_branch(from, to, fate);
    std::uint32_t& countdown = cores_[cpu].pmi_countdown;
    if (countdown == 1) {
        raise_pmi(cpu);
    } else if (countdown != 0) {
        --countdown;
    }
    return fate;
}

CpuModel::Fate CpuModel::store(std::uint32_t cpu, std::uint64_t from, std::uint64_t to) {
    const std::uint64_t area = registers[cpu].ds_area;
    require(is_allocated(area, 0x60), "the CPU read a DS area that is not allocated");
    if (violation_ != nullptr) return Fate::dropped;
    const std::uint64_t base = word_at(area);
    std::uint64_t& index = word_at(area + 0x08);
    const std::uint64_t maximum = word_at(area + 0x10);
    const std::uint64_t threshold = word_at(area + 0x18);
    require((word_at(area + 0x20) | word_at(area + 0x28) | word_at(area + 0x38)) == 0,
            "the fields for PEBS are not cleared");

    const bool interrupts = (registers[cpu].debugctl & kBtint) != 0;
    if (traits.writes_at_maximum ? index > maximum : index + kRecord > maximum) {
        if (interrupts) return Fate::dropped;
        index = base;
    }
    require(is_allocated(index, kRecord), "the CPU stored a branch outside allocated memory");
    if (violation_ != nullptr) return Fate::dropped;
    word_at(index) = from;
    word_at(index + 8) = to;
    word_at(index + 16) = from & 0x10;
    index += kRecord;
    // The strictest reading: once, on reaching the threshold exactly, and whatever BTINT says.
    if (index == threshold) cores_[cpu].pmi_countdown = traits.skid + 1;
    return Fate::stored;
}

void CpuModel::raise_pmi(std::uint32_t cpu) {
    cores_[cpu].pmi_countdown = 0;
    std::uint32_t& lvt = registers[cpu].lvt;
    if ((lvt & kLvtMasked) != 0) return;
    lvt |= kLvtMasked;
    cores_[cpu].pmi_waits = true;
    deliver(cpu);
}

/// Runs on `cpu` whatever its IRQL lets through.
void CpuModel::deliver(std::uint32_t cpu, bool flushing) {
    Core& core = cores_[cpu];
    const auto run_at = [&](Irql level, void (driver::Profiler::*routine)()) {
        const std::uint32_t interrupted = std::exchange(current_, cpu);
        const Irql before = std::exchange(core.irql, level);
        (profiler_.*routine)();
        require(core.irql == level, "a routine returned at another IRQL");
        core.irql = before;
        current_ = interrupted;
    };
    for (;;) {
        if (core.irql < Irql::high && std::exchange(core.pmi_waits, false)) {
            ++pmis_;
            if (handler_installed_) {
                run_at(Irql::high, &driver::Profiler::on_pmi);
            } else {
                registers[cpu].lvt &= ~kLvtMasked;
            }
        } else if (core.irql == Irql::passive && (flushing || !traits.delays_dpcs) &&
                   std::exchange(core.dpc_queued, false)) {
            run_at(Irql::dispatch, &driver::Profiler::on_dpc);
        } else {
            return;
        }
    }
}

void CpuModel::run_dpcs() {
    for (std::uint32_t cpu = 0; cpu < kCpus; ++cpu) deliver(cpu, true);
}

void CpuModel::use_x2apic() {
    for (Registers& each : registers) each.apic_base |= kExtendedApic;
}

driver::Cpuid CpuModel::cpuid(std::uint32_t leaf) {
    intercept();
    const Registers& own = registers[current_];
    if (leaf == 1) return {own.signature, 0, own.features_ecx, own.features_edx};
    driver::Cpuid vendor{.eax = 0x20};
    __builtin_memcpy(&vendor.ebx, traits.vendor, 4);
    __builtin_memcpy(&vendor.edx, traits.vendor + 4, 4);
    __builtin_memcpy(&vendor.ecx, traits.vendor + 8, 4);
    return vendor;
}

std::uint64_t CpuModel::read_msr(driver::Msr msr) {
    const Registers& own = enter_register_call();
    require(traits.vendor[0] == 'G' && (own.features_edx & kDebugStoreFeature) != 0,
            "an MSR was read on a CPU that may not have it");
    switch (static_cast<std::uint32_t>(msr)) {
        case 0x1b: return own.apic_base | (current_ == 0 ? 0x100 : 0);
        case 0x1a0: return own.misc_enable;
        case 0x1d9: return own.debugctl;
        case 0x600: return own.ds_area;
        case 0x834:
            require((own.apic_base & kExtendedApic) != 0, "an x2APIC MSR was read in xAPIC mode");
            return own.lvt;
        default: require(false, "an MSR that does not exist was read"); return 0;
    }
}

void CpuModel::write_msr(driver::Msr msr, std::uint64_t value) {
    Registers& own = enter_register_call();
    require(cores_[current_].irql == Irql::high, "an MSR was written with the PMI not held off");
    switch (static_cast<std::uint32_t>(msr)) {
        case 0x1d9:
            require(((own.debugctl ^ value) & ~std::uint64_t{0x7c0}) == 0,
                    "bits of DEBUGCTL that belong to others were changed");
            require((value & kTrAndBts) == 0 || (value & kOffKernel) != 0, "the kernel is traced");
            require((value & kTrAndBts) == 0 || is_allocated(own.ds_area, 0x60),
                    "BTS was switched on without a DS area");
            if (!traits.ignores_debugctl) own.debugctl = value;
            break;
        case 0x600:
            require((own.debugctl & kTrAndBts) == 0, "DS_AREA was written with BTS on");
            if (!traits.ignores_ds_area) own.ds_area = value;
            break;
        case 0x834:
            require((own.apic_base & kExtendedApic) != 0,
                    "an x2APIC MSR was written in xAPIC mode");
            own.lvt = static_cast<std::uint32_t>(value);
            break;
        default: require(false, "an MSR that is not the driver's was written");
    }
}

std::uint32_t CpuModel::read_apic(void* page, std::uint32_t offset) {
    return lvt_in_page(page, offset);
}

void CpuModel::write_apic(void* page, std::uint32_t offset, std::uint32_t value) {
    lvt_in_page(page, offset) = value;
}

std::uint32_t& CpuModel::lvt_in_page(void* page, std::uint32_t offset) {
    Registers& own = enter_register_call();
    require(apic_mapped_ && page == &apic_mapped_, "the APIC's page is not mapped");
    require((own.apic_base & kExtendedApic) == 0, "the APIC's page was used in x2APIC mode");
    require(offset == 0x340, "another register of the APIC was used");
    return own.lvt;
}

// The kernel.

std::uint32_t CpuModel::current_cpu() {
    enter_register_call();
    return current_;
}

void CpuModel::queue_dpc() {
    enter_register_call();
    cores_[current_].dpc_queued = true;
    deliver(current_);
}

Irql CpuModel::raise_irql(Irql level) {
    intercept();
    require(level >= cores_[current_].irql, "the IRQL was raised to a lower one");
    return std::exchange(cores_[current_].irql, level);
}

void CpuModel::lower_irql(Irql level) {
    intercept();
    require(level <= cores_[current_].irql, "the IRQL was lowered to a higher one");
    cores_[current_].irql = level;
    deliver(current_);
}

std::uint32_t CpuModel::cpu_count() {
    enter_passive_call();
    return kCpus;
}

driver::KvaShadow CpuModel::kva_shadow() {
    return enter_passive_call() ? traits.kva_shadow : driver::KvaShadow::unknown;
}

void CpuModel::pin(std::uint32_t cpu) {
    enter_passive_call();
    require(cpu < kCpus && !pinned_, "the thread was pinned twice, or to no CPU");
    pinned_ = true;
    current_ = cpu % kCpus;
    cores_[current_].may_be_in_handler = false;
}

void CpuModel::unpin() {
    enter_passive_call();
    require(std::exchange(pinned_, false), "the thread was not pinned");
    current_ = 0;
}

void* CpuModel::allocate(std::size_t size) {
    if (!enter_passive_call()) return nullptr;
    for (Block& block : blocks_) {
        if (block.start != 0) continue;
        void* const memory = memory_.allocate(size);
        if (memory != nullptr) __builtin_memset(memory, kUncleared, size);
        block = {reinterpret_cast<std::uintptr_t>(memory), size};
        return memory;
    }
    return nullptr;
}

void CpuModel::release(void* memory) {
    enter_passive_call();
    for (Block& block : blocks_) {
        if (block.start != reinterpret_cast<std::uintptr_t>(memory)) continue;
        for (const Registers& each : registers)
            require(each.ds_area - block.start >= block.size, "DS_AREA points to freed memory");
        __builtin_memset(memory, kUncleared, block.size);
        memory_.release(memory);
        block = {};
        return;
    }
    require(false, "memory that is not allocated was freed");
}

void* CpuModel::map_apic(std::uint64_t physical_address) {
    if (!enter_passive_call()) return nullptr;
    require(physical_address == (registers[0].apic_base & ~std::uint64_t{0xfff}),
            "a page that is not the APIC's was mapped");
    require(!std::exchange(apic_mapped_, true), "the APIC was mapped twice");
    return &apic_mapped_;
}

void CpuModel::unmap_apic(void* page) {
    enter_passive_call();
    require(page == &apic_mapped_ && std::exchange(apic_mapped_, false), "the APIC was not mapped");
    for (const Core& core : cores_) {
        require(!handler_installed_ && !core.may_be_in_handler,
                "the APIC was unmapped while the handler could run");
    }
}

bool CpuModel::claim_pmu() {
    if (!enter_passive_call() || traits.pmu_busy || pmu_claimed_) return false;
    pmu_claimed_ = true;
    return true;
}

void CpuModel::release_pmu() {
    enter_passive_call();
    require(std::exchange(pmu_claimed_, false), "the PMU was not claimed");
}

bool CpuModel::set_pmi_handler(bool installed) {
    if (!enter_passive_call()) return false;
    require(pmu_claimed_, "the handler was changed without a claim on the PMU");
    require(handler_installed_ != installed, "the handler was installed or removed twice");
    handler_installed_ = installed;
    for (std::uint32_t cpu = 0; cpu < kCpus; ++cpu) {
        cores_[cpu].may_be_in_handler = !installed;
        const bool traces = (registers[cpu].debugctl & kTrAndBts) == kTrAndBts &&
                            is_allocated(registers[cpu].ds_area, 1);
        require(installed || !traces, "the handler was removed with BTS on");
    }
    return true;
}

void CpuModel::flush_dpcs() {
    enter_passive_call();
    run_dpcs();
}

// The checks.

const char* CpuModel::held() const {
    if (handler_installed_) return "the PMI handler";
    if (pmu_claimed_) return "the PMU";
    if (apic_mapped_) return "the APIC's page";
    if (pinned_) return "the thread's affinity";
    for (const Core& core : cores_) {
        if (core.dpc_queued || core.may_be_in_handler) return "a routine that has yet to return";
        if (core.irql != Irql::passive) return "a raised IRQL";
    }
    for (const Block& block : blocks_) {
        if (block.start != 0) return "memory";
    }
    return nullptr;
}

void CpuModel::require(bool holds, const char* otherwise) {
    if (!holds && violation_ == nullptr) violation_ = otherwise;
}

/// Returns whether the call is to succeed.
bool CpuModel::enter_passive_call() {
    const bool fails = intercept();
    require(is_passive(current_), "a call for PASSIVE_LEVEL was made at a raised IRQL");
    return !fails;
}

CpuModel::Registers& CpuModel::enter_register_call() {
    intercept();
    require(pinned_ || !is_passive(current_), "a thread that may move used a CPU's registers");
    return registers[current_];
}

bool CpuModel::is_allocated(std::uint64_t address, std::uint64_t size) const {
    for (const Block& block : blocks_) {
        if (address >= block.start && address - block.start + size <= block.size) return true;
    }
    return false;
}

}  // namespace branchfuzz::testing
