#pragma once

#include <atomic>
#include <span>

#include "driver/core/address_filter.h"
#include "driver/core/debug_store.h"
#include "driver/core/pmi_line.h"
#include "driver/core/record_ring.h"

namespace branchfuzz::driver {

/// The tracing of one CPU.
///
///   CPU ─ buffer ─(PMI: swap)─ spare buffer ─(DPC: filter)─ ring ─(read)─ client
///
/// There is no lock. All but the ring is touched on the traced CPU alone, so raising the IRQL is
/// enough: the registers and the DS area belong to Irql::high, and the filter and the ring's
/// writing end to Irql::dispatch.
class CpuTrace {
public:
    CpuTrace(Machine& machine, PmiLine& line, const abi::bts::Settings& settings);

    [[nodiscard]] bool is_allocated() const {
        return store_.is_allocated() && ring_.is_allocated();
    }
    [[nodiscard]] std::uint32_t cpu() const { return cpu_; }
    [[nodiscard]] abi::bts::State state() const { return state_; }

    // At Irql::passive, from any CPU, one call at a time.

    /// Saves the registers and points the CPU to the buffers. `detach` must follow, even if this
    /// refuses.
    Refusal attach();
    void cover(std::span<const abi::bts::Range> ranges);
    void resume();
    void pause();
    /// Drains, restores the registers, and frees all but the ring.
    void detach();
    abi::bts::Totals read(std::span<abi::Record> out);

    // On the traced CPU, from before `attach` until after `detach`.

    /// Returns whether the LVT entry may be unmasked: always, but for the moment in which `detach`
    /// has masked it and is about to restore it.
    [[nodiscard]] bool on_pmi();
    void on_dpc();

private:
    using State = abi::bts::State;
    using Counter = std::atomic<std::uint64_t>;

    void set_control(std::uint64_t bits);
    void hold();
    void carry_on();
    void swap_buffers();
    void empty_spare();
    void drain();

    Machine& machine_;
    PmiLine& line_;
    std::uint32_t cpu_;
    /// The bits of DEBUGCTL while recording.
    std::uint64_t control_;
    DebugStore store_;
    RecordRing ring_;
    AddressFilter filter_;

    std::atomic<State> state_ = State::stopped;
    DebugStore::Filled spare_;
    std::atomic<bool> spare_is_full_ = false;
    /// A PMI came while the spare was full, and has left the swap to the DPC.
    std::atomic<bool> swap_is_due_ = false;

    std::uint64_t saved_control_ = 0;
    std::uint64_t saved_ds_area_ = 0;
    std::uint32_t saved_lvt_ = 0;
    std::atomic<bool> restoring_lvt_ = false;

    Counter stored_ = 0;
    Counter filtered_ = 0;
    Counter ring_lost_ = 0;
    Counter overflows_ = 0;
    Counter interrupts_ = 0;
    Counter foreign_interrupts_ = 0;
};

}  // namespace branchfuzz::driver
