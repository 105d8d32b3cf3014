#include "tracer/sources/hardware/trace_event.h"

#include <x86intrin.h>

#include <atomic>

#include "tracer/abi/dummy_event.h"
#include "tracer/abi/syscall.h"
#include "tracer/base/error.h"

namespace branchfuzz {
namespace {

using abi::kPageSize;

constexpr std::uint64_t kSampleType = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
constexpr std::size_t kSmallestTrace = 16 << 10;
/// The kernel cuts the buffer into parts of the watermark's size, and stops at the end of one.
constexpr std::size_t kPartsInTrace = 8;

perf_event_attr attribute_for(const Pmu& pmu, bool timing, std::size_t trace_size) {
    perf_event_attr event{.type = pmu.type, .size = sizeof event};
    event.config = pmu.config | (timing ? pmu.timing_config : 0);
    event.disabled = event.enable_on_exec = event.inherit = 1;
    event.exclude_kernel = event.exclude_hv = 1;
    event.mmap = event.mmap2 = event.comm = event.comm_exec = event.task = 1;
    event.sample_id_all = event.use_clockid = 1;
    event.sample_type = kSampleType;
    event.clockid = CLOCK_MONOTONIC;
    event.aux_watermark = trace_size / kPartsInTrace;
    return event;
}

std::size_t records_size_for(std::size_t trace_size) {
    constexpr std::size_t kFewestRecords = 32 << 10;
    constexpr std::size_t kMostRecords = 4 << 20;
    return std::clamp(trace_size / 32, kFewestRecords, kMostRecords);
}

/// `size` bytes of a ring, from `position` on.
std::array<ByteView, 2> parts_of(ByteView ring, std::uint64_t position, std::uint64_t size) {
    if (ring.empty()) return {};
    size = std::min<std::uint64_t>(size, ring.size());
    const ByteView rest = ring.subspan(position % ring.size());
    const ByteView first = rest.first(std::min<std::uint64_t>(size, rest.size()));
    return {first, ring.first(size - first.size())};
}

std::uint64_t acquire(__u64& shared) {
    return std::atomic_ref(shared).load(std::memory_order_acquire);
}

/// The kernel asks for a full barrier between reading a ring and freeing it.
void publish(__u64& shared, std::uint64_t value) {
    std::atomic_ref(shared).store(value, std::memory_order_seq_cst);
}

}  // namespace

TraceEvent::TraceEvent(PerfSystem& system, const Pmu& pmu, const Request& request)
    : system_(system), trace_size_(request.trace_size) {
    while (trace_size_ > kSmallestTrace &&
           kPageSize + records_size_for(trace_size_) + trace_size_ > request.most_locked) {
        trace_size_ /= 2;
        at_lock_limit_ = true;
    }
    // The watermark depends on the size, so each attempt needs a new event.
    for (;; trace_size_ /= 2) {
        event_ = system.open_event(attribute_for(pmu, request.timing, trace_size_), request.task,
                                   request.core);
        // Or the event would travel to the first program, whose execve would clear
        // `enable_on_exec` for all later ones.
        if (event_ >= 0) anchor_ = system.open_event(abi::dummy_event(), request.task, -1);
        const bool is_open = anchor_ >= 0;
        if (is_open && map_rings()) return;
        const int error = errno;
        release();
        if (!is_open) throw Error("{}", explain_open_error(system, pmu, error));
        at_lock_limit_ = at_lock_limit_ || error == EPERM;
        if ((error == EPERM || error == ENOMEM) && trace_size_ > kSmallestTrace) continue;
        if (error == EPERM) {
            throw Error(
                "no locked memory is left for a trace buffer.\nRaise `ulimit -l` or "
                "kernel.perf_event_mlock_kb, or lower -j.");
        }
        throw Error("cannot map a trace buffer: {}.\nFree some memory, or use --tracer soft.",
                    errno_text(error));
    }
}

bool TraceEvent::map_rings() {
    records_size_ = records_size_for(trace_size_);
    control_ =
        static_cast<perf_event_mmap_page*>(system_.map(event_, kPageSize + records_size_, 0));
    if (control_ == nullptr || trace_size_ == 0) return control_ != nullptr;
    control_->aux_offset = kPageSize + records_size_;
    control_->aux_size = trace_size_;
    trace_ = static_cast<std::uint8_t*>(system_.map(event_, trace_size_, control_->aux_offset));
    return trace_ != nullptr;
}

void TraceEvent::release() {
    if (trace_ != nullptr) system_.unmap(std::exchange(trace_, nullptr), trace_size_);
    if (control_ != nullptr)
        system_.unmap(std::exchange(control_, nullptr), kPageSize + records_size_);
    if (event_ >= 0) system_.close_event(std::exchange(event_, -1));
    if (anchor_ >= 0) system_.close_event(std::exchange(anchor_, -1));
}

ClockRates TraceEvent::clock_rates(ClockRates rates) const {
    rates.reference = __rdtsc();
    rates.multiplier = control_->cap_user_time != 0 ? control_->time_mult : 0;
    rates.shift = control_->time_shift;
    return rates;
}

void TraceEvent::drain(const Listener& listener) {
    // The kernel reports lost records only once there is room again.
    constexpr std::size_t kLongestRecord = 4096 + 128;
    const ByteView records(reinterpret_cast<const std::uint8_t*>(control_) + kPageSize,
                           records_size_);
    const std::uint64_t head = acquire(control_->data_head);
    const std::uint64_t room_needed = 2 * trace_size_ / kPartsInTrace;
    filled_ = filled_ || head - control_->data_tail > records_size_ - kLongestRecord ||
              acquire(control_->aux_head) - control_->aux_tail > trace_size_ - room_needed;

    for (std::uint64_t at = control_->data_tail; at < head;) {
        const std::size_t size = perf::load<perf_event_header>(records, at % records_size_).size;
        if (size == 0) break;
        auto [bytes, rest] = parts_of(records, at, size);
        if (!rest.empty()) {
            wrapped_.assign(bytes.begin(), bytes.end());
            wrapped_.insert(wrapped_.end(), rest.begin(), rest.end());
            bytes = wrapped_;
        }
        at += size;

        const perf::KernelRecord record = perf::parse_kernel_record(bytes, kSampleType);
        const bool is_trace = record.kind == perf::KernelRecord::Kind::trace;
        filled_ = filled_ || record.truncated || record.kind == perf::KernelRecord::Kind::lost;
        listener(record, parts_of({trace_, trace_size_}, record.start, is_trace ? record.size : 0));
        if (is_trace) publish(control_->aux_tail, record.start + record.size);
    }
    publish(control_->data_tail, head);
}

}  // namespace branchfuzz
