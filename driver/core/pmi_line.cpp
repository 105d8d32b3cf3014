#include "driver/core/pmi_line.h"

namespace branchfuzz::driver {

Refusal PmiLine::acquire(std::uint32_t cpu) {
    const Refusal refusal = open(cpu);
    if (refusal == Refusal::none) {
        ++users_;
    } else {
        close_if_unused();
    }
    return refusal;
}

void PmiLine::release() {
    --users_;
    close_if_unused();
}

Refusal PmiLine::open(std::uint32_t cpu) {
    pmu_claimed_ = pmu_claimed_ || machine_.claim_pmu();
    if (!pmu_claimed_) return Refusal::pmu_busy;
    {
        const Pinned pinned(machine_, cpu);
        if (const Refusal refusal = reach_lvt(); refusal != Refusal::none) return refusal;
        if ((read_lvt() & apic::kVectorAndDelivery) != apic::kWindowsPmi)
            return Refusal::unexpected_lvt;
    }
    handler_installed_ = handler_installed_ || machine_.set_pmi_handler(true);
    return handler_installed_ ? Refusal::none : Refusal::handler_rejected;
}

Refusal PmiLine::reach_lvt() {
    const std::uint64_t base =
        machine_.read_msr(Msr::apic_base) & (apic::kPageMask | apic::kExtended | apic::kEnabled);
    if ((base & apic::kEnabled) == 0) return Refusal::apic_disabled;
    if (apic_base_ != 0) return base == apic_base_ ? Refusal::none : Refusal::unexpected_lvt;
    if ((base & apic::kExtended) == 0) {
        // Each CPU sees its own APIC at this one address.
        apic_page_ = machine_.map_apic(base & apic::kPageMask);
        if (apic_page_ == nullptr) return Refusal::no_memory;
    }
    apic_base_ = base;
    return Refusal::none;
}

bool PmiLine::close_if_unused() {
    if (users_ != 0) return true;
    if (handler_installed_) {
        if (!machine_.set_pmi_handler(false)) return false;
        handler_installed_ = false;
        // A CPU that has run this thread is no longer in the handler.
        const std::uint32_t count = machine_.cpu_count();
        for (std::uint32_t cpu = 0; cpu < count; ++cpu) const Pinned visit(machine_, cpu);
    }
    if (apic_page_ != nullptr) machine_.unmap_apic(apic_page_);
    if (pmu_claimed_) machine_.release_pmu();
    apic_page_ = nullptr;
    apic_base_ = 0;
    pmu_claimed_ = false;
    return true;
}

std::uint32_t PmiLine::read_lvt() {
    if (apic_page_ != nullptr) return machine_.read_apic(apic_page_, apic::kPerformanceLvt);
    return static_cast<std::uint32_t>(machine_.read_msr(Msr::x2apic_performance_lvt));
}

void PmiLine::write_lvt(std::uint32_t entry) {
    // The delivery status is the APIC's to write.
    constexpr std::uint32_t kWritable = apic::kVectorAndDelivery | apic::kMasked;
    if (apic_page_ != nullptr) {
        machine_.write_apic(apic_page_, apic::kPerformanceLvt, entry & kWritable);
    } else {
        machine_.write_msr(Msr::x2apic_performance_lvt, entry & kWritable);
    }
}

}  // namespace branchfuzz::driver
