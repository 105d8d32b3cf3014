#include "tests/hardware/simulated_core.h"

#include "tracer/decode/bts_decoder.h"

namespace branchfuzz::testing {
namespace {

constexpr std::uint64_t kKernel = 0xffff'ffff'8100'0000;
constexpr std::uint64_t kUnseenCode = 0x7fff'f000'0000;
constexpr std::uint64_t kNoReturnCompression = 1 << 11;
constexpr std::uint64_t kTsc = 1 << 10;

}  // namespace

SimulatedCore::SimulatedCore(perf::TraceFormat format, EventSettings event, SimulatedRings& rings,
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

void SimulatedCore::start_up(TargetSpec spec, bool forks, const std::function<void()>& drain) {
    if (!spec.repeatable) first_base_ += random_.below(1 << 20) << 12;
    spec.modules = {"*"};
    spec.mode = forks ? Mode::fork : Mode::exec;
    spec.stdout_file = spec.stderr_file = "";
    twin_ = make_local_tracer(LocalSource::soft_pt, spec, modules_);
    forks_ = forks;
    if (!forks) return;
    starting_ = true;
    run({}, std::chrono::seconds(10), drain);
    starting_ = false;
    held_ = task_;
    mapped_in_start_up_ = mapped_;
}

void SimulatedCore::run(ByteView input, Duration timeout, const std::function<void()>& drain) {
    drain_ = &drain;
    ++runs_;
    branches_in_run_ = 0;
    tasks_.clear();
    switches_ = 0;
    mapped_ = mapped_in_start_up_;
    const auto strikes = [&](unsigned rate) {
        return !starting_ && rate != 0 && random_.one_in(rate);
    };
    drop_is_overflow_ = is_pt_ && strikes(faults_.overflows);
    until_drop_ =
        drop_is_overflow_ || strikes(faults_.partial_records) ? 1 + random_.below(200) : 0;
    to_drop_ = 0;
    twin_->run({&input, 1}, timeout, *this);
}

void SimulatedCore::on_event(const Event& event) {
    if (event.kind == Event::Kind::thread) ++switches_;
    // The twin's start-up comes with a run, which starts as another thread.
    if (starting_ && switches_ > 1) return;
    if (event.kind == Event::Kind::entered) {
        const bool returns = pc_.is_outside() && !in_kernel_;
        if (!returns) enter_kernel(event.resumes);
        if (to_drop_ == 0) come_to(event.location, returns ? kUnseenCode : kKernel);
    } else if (event.kind == Event::Kind::thread) {
        enter_kernel(false);
        leave_core();
        const std::uint32_t id = next_id_++;
        const bool is_first = tasks_.empty();
        const auto [entry, is_new] =
            tasks_.try_emplace(event.number, Task{is_first ? id : task_.pid, id});
        if (is_first && (starting_ || !forks_)) {
            rings_.record_exec(entry->second);
        } else if (is_new) {
            rings_.record_fork(entry->second, is_first ? held_ : task_);
        }
        task_ = entry->second;
    }
}

void SimulatedCore::on_branches(std::span<const Branch> branches) {
    if (starting_ && switches_ > 1) return;
    for (const Branch& branch : branches) {
        if (to_drop_ == 0) {
            take(branch);
            disturb();
        } else if (--to_drop_ == 0) {
            if (!drop_is_overflow_) leave_core(PERF_AUX_FLAG_PARTIAL);
            if (!branch.to.is_outside()) come_to(branch.to, kKernel);
        }
    }
}

bool SimulatedCore::on_run_end(std::size_t /*index*/, const Outcome& outcome,
                               const EdgeCounts& /*counts*/) {
    enter_kernel(starting_ || outcome.kind != Outcome::Kind::exited);
    leave_core(to_drop_ != 0 && !drop_is_overflow_ ? PERF_AUX_FLAG_PARTIAL : 0);
    return true;
}

void SimulatedCore::take(const Branch& branch) {
    ++branches_in_run_;
    if (is_pt_) {
        write_pt(branch);
    } else if (branch.kind != BranchKind::not_taken) {
        write_bts(address_of(branch.from), address_of(branch.to));
    }
    pc_ = branch.to;
    in_kernel_ = false;
}

void SimulatedCore::write_pt(const Branch& branch) {
    using enum BranchKind;
    const std::uint64_t target = address_of(branch.to);
    if (branch.kind == call || branch.kind == indirect_call)
        writer_.call(address_of(branch.from) + branch.length);
    if (!is_traced(branch.to)) {
        if (writer_.enabled()) writer_.disable(out_, target);
    } else if (!writer_.enabled()) {
        writer_.enable(out_, target);
    } else if (branch.kind == taken || branch.kind == not_taken) {
        writer_.conditionals(out_, branch.kind == taken ? 0 : 1, branch.kind == taken);
    } else if (branch.kind == ret) {
        writer_.return_to(out_, target);
    } else if (branch.is_edge()) {
        writer_.transfer(out_, target);
    }
    if (writer_.enabled()) writer_.synchronise_if_due(out_, target);
    commit();
}

/// What can happen between two instructions.
void SimulatedCore::disturb() {
    const Location pc = pc_;
    if (pc.is_outside()) return;
    if (until_drop_ > 1) {
        --until_drop_;
    } else if (std::exchange(until_drop_, 0) == 1) {
        to_drop_ = 1 + random_.below(50);
        if (drop_is_overflow_) writer_.overflow(out_);
        enter_kernel(true);
        // A record without bytes is not written, and this one must be.
        rings_.write(Bytes(sizeof(BtsRecord)));
        return;
    }
    const bool at_watermark = rings_.passes_watermark(event_.attribute.aux_watermark);
    if (!at_watermark && (faults_.interrupts == 0 || !random_.one_in(faults_.interrupts))) return;
    enter_kernel(true);
    if (at_watermark || random_.one_in(8)) leave_core();
    if (at_watermark && !faults_.reader_sleeps) (*drain_)();
    come_to(pc, kKernel);
}

void SimulatedCore::come_to(Location location, std::uint64_t from) {
    pc_ = location;
    in_kernel_ = false;
    const std::uint64_t address = address_of(location);
    if (!is_pt_) write_bts(from, address);
    if (!is_pt_ || !is_traced(location)) return;
    if ((event_.attribute.config & kTsc) != 0) {
        writer_.synchronise_if_due(out_, address);
        const std::uint64_t packet = __builtin_ia32_rdtsc() << 8 | 0x19;
        for (unsigned shift = 0; shift < 64; shift += 8) *out_++ = packet >> shift;
    }
    writer_.enable(out_, address);
    commit();
}

void SimulatedCore::enter_kernel(bool is_interrupt) {
    const Location pc = std::exchange(pc_, {});
    in_kernel_ = true;
    if (pc.is_outside()) return;
    const FlowStop stop = next_stop(modules_.at(pc.module).image, pc.offset, CpuMode::bits64);
    const bool is_system_call = !is_interrupt && stop.kind == FlowStop::Kind::far;
    if (writer_.enabled()) {
        is_system_call ? writer_.enter_kernel(out_) : writer_.interrupt(out_, address_of(pc));
    }
    commit();
    // Only some CPUs record the way in.
    if (!is_pt_ && records_way_in_)
        write_bts(address_of(is_system_call ? pc.with_offset(stop.at) : pc), kKernel);
}

void SimulatedCore::leave_core(std::uint64_t flags) {
    if (is_pt_ && rings_.unpublished() != 0) rings_.write(Bytes(random_.below(16)));
    rings_.end_transaction(task_, flags);
}

std::uint64_t SimulatedCore::address_of(Location location) {
    if (location.is_outside()) return kUnseenCode;
    const std::uint64_t base = first_base_ + (static_cast<std::uint64_t>(location.module) << 28);
    if (mapped_.insert(location.module).second) {
        const Module& module = modules_.at(location.module);
        for (const CodeImage::Segment& segment : module.image.segments()) {
            const std::uint64_t in_page = segment.offset % abi::kPageSize;
            rings_.record_mapping(task_, base + segment.offset - in_page,
                                  segment.code.size() + in_page, segment.file_offset - in_page,
                                  module.path, faults_.overlay);
        }
    }
    return base + location.offset;
}

bool SimulatedCore::is_blind() const {
    // The event itself has gone to the first program, whose execve has cleared `enable_on_exec`.
    const bool stays_off = !forks_ && !event_.is_anchored && runs_ > 2;
    const bool is_dim = number_ <= faults_.dimming_events && runs_ > faults_.runs_with_sight;
    return faults_.traces_nothing || stays_off || (is_dim && branches_in_run_ > 10);
}

bool SimulatedCore::is_traced(Location location) {
    if (location.is_outside() || is_blind()) return false;
    const std::uint64_t address = address_of(location);
    const auto holds_it = [&](const auto& filter) {
        return address - filter.first < filter.second;
    };
    return event_.filters.empty() ||
           (!faults_.filters_match_nothing && std::ranges::any_of(event_.filters, holds_it));
}

void SimulatedCore::write_bts(std::uint64_t from, std::uint64_t to) {
    if (!is_blind()) rings_.write(std::bit_cast<std::array<std::uint8_t, 24>>(BtsRecord{from, to}));
}

void SimulatedCore::commit() {
    rings_.write({staged_.data(), std::exchange(out_, staged_.data())});
}

}  // namespace branchfuzz::testing
