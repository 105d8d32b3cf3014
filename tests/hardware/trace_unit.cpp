#include "tests/hardware/trace_unit.h"

#include "tracer/decode/bts_decoder.h"

namespace branchfuzz::testing {
namespace {

constexpr std::uint64_t kNoReturnCompression = 1 << 11;
constexpr std::uint64_t kTsc = 1 << 10;

}  // namespace

TraceUnit::TraceUnit(perf::TraceFormat format, EventSettings event, SimulatedRings& rings,
                     CoreFaults faults, std::uint64_t number)
    : is_pt_(format == perf::TraceFormat::pt),
      event_(std::move(event)),
      rings_(rings),
      faults_(std::move(faults)),
      number_(number),
      random_(number),
      records_way_in_(random_.one_in(2)) {
    writer_.set_forms((event_.attribute.config & kNoReturnCompression) != 0
                          ? encode::kPlainForms
                          : encode::kCompressedReturns);
}

void TraceUnit::begin_run(bool may_drop) {
    ++runs_;
    branches_in_run_ = 0;
    const auto strikes = [&](unsigned rate) {
        return may_drop && rate != 0 && random_.one_in(rate);
    };
    drop_is_overflow_ = is_pt_ && strikes(faults_.overflows);
    until_drop_ =
        drop_is_overflow_ || strikes(faults_.partial_records) ? 1 + random_.below(200) : 0;
}

void TraceUnit::end_run() {
    leave_core();
    to_drop_ = 0;
}

void TraceUnit::branch(BranchKind kind, std::uint64_t from, std::uint64_t to, unsigned length) {
    if (to_drop_ != 0) {
        if (to_drop_ == 1 && !drop_is_overflow_) leave_core();
        if (--to_drop_ != 0) return;
        if (to != kUnseenCode) come_to(to);
        return;
    }
    ++branches_in_run_;
    if (is_pt_) {
        write_pt(kind, to, from + length);
    } else if (kind != BranchKind::not_taken) {
        write_bts(from, to);
    }
    pc_ = to;
    disturb();
}

void TraceUnit::write_pt(BranchKind kind, std::uint64_t to, std::uint64_t next) {
    using enum BranchKind;
    if (kind == call || kind == indirect_call) writer_.call(next);
    if (!is_traced(to)) {
        if (writer_.enabled()) writer_.disable(out_, to);
    } else if (!writer_.enabled()) {
        writer_.enable(out_, to);
    } else if (kind == taken || kind == not_taken) {
        writer_.conditionals(out_, kind == taken ? 0 : 1, kind == taken);
    } else if (kind == ret) {
        writer_.return_to(out_, to);
    } else if (kind == indirect_call || kind == indirect_jump) {
        writer_.transfer(out_, to);
    }
    if (writer_.enabled()) writer_.synchronise_if_due(out_, to);
    commit();
}

/// What can happen between two instructions.
void TraceUnit::disturb() {
    const std::uint64_t pc = pc_;
    if (pc == kUnseenCode) return;
    if (until_drop_ > 1) {
        --until_drop_;
    } else if (std::exchange(until_drop_, 0) == 1) {
        to_drop_ = 1 + random_.below(50);
        if (drop_is_overflow_) writer_.overflow(out_);
        enter_kernel();
        // A record without bytes is not written, and this one must be.
        rings_.write(Bytes(sizeof(BtsRecord)));
        return;
    }
    const bool at_watermark = rings_.passes_watermark(event_.attribute.aux_watermark);
    if (!at_watermark && (faults_.interrupts == 0 || !random_.one_in(faults_.interrupts))) return;
    enter_kernel();
    if (at_watermark || random_.one_in(8)) leave_core();
    if (at_watermark && !faults_.reader_sleeps) drain();
    come_to(pc);
}

void TraceUnit::come_to(std::uint64_t address, std::uint64_t from) {
    if (to_drop_ != 0) return;
    pc_ = address;
    if (!is_pt_) write_bts(from, address);
    if (!is_pt_ || !is_traced(address)) return;
    if ((event_.attribute.config & kTsc) != 0) {
        writer_.synchronise_if_due(out_, address);
        const std::uint64_t packet = __builtin_ia32_rdtsc() << 8 | 0x19;
        for (unsigned shift = 0; shift < 64; shift += 8) *out_++ = packet >> shift;
    }
    writer_.enable(out_, address);
    commit();
}

void TraceUnit::enter_kernel(std::optional<std::uint64_t> call) {
    const std::uint64_t pc = std::exchange(pc_, kKernel);
    if (pc == kKernel || pc == kUnseenCode) return;
    if (writer_.enabled()) call ? writer_.enter_kernel(out_) : writer_.interrupt(out_, pc);
    commit();
    // Only some CPUs record the way in.
    if (!is_pt_ && records_way_in_) write_bts(call.value_or(pc), kKernel);
}

void TraceUnit::leave_core() {
    if (is_pt_ && rings_.unpublished() != 0) rings_.write(Bytes(random_.below(16)));
    rings_.end_transaction(task, to_drop_ != 0 && !drop_is_overflow_ ? PERF_AUX_FLAG_PARTIAL : 0);
}

bool TraceUnit::is_blind() const {
    const bool is_dim = number_ <= faults_.dimming_events && runs_ > faults_.runs_with_sight;
    return faults_.traces_nothing || is_off || (is_dim && branches_in_run_ > 10);
}

bool TraceUnit::is_traced(std::uint64_t address) const {
    if (address == kUnseenCode || is_blind()) return false;
    const auto holds_it = [&](const auto& filter) {
        return address - filter.first < filter.second;
    };
    return event_.filters.empty() ||
           (!faults_.filters_match_nothing && std::ranges::any_of(event_.filters, holds_it));
}

void TraceUnit::write_bts(std::uint64_t from, std::uint64_t to) {
    if (!is_blind()) rings_.write(std::bit_cast<std::array<std::uint8_t, 24>>(BtsRecord{from, to}));
}

void TraceUnit::commit() {
    rings_.write({staged_.data(), std::exchange(out_, staged_.data())});
}

}  // namespace branchfuzz::testing
