#include "tracer/windows/agent/hook_reader.h"

namespace branchfuzz::agent {
namespace {

using namespace std::chrono_literals;
using abi::HookRing;
using abi::Mark;
using abi::Record;

std::uint64_t ticks_now() {
    return __builtin_ia32_rdtsc();
}

/// A reading of both clocks that no switch of threads came between.
std::pair<Duration, std::uint64_t> read_clocks() {
    for (int tries = 100;; --tries) {
        const Duration before = now();
        const std::uint64_t ticks = ticks_now();
        if (now() - before < 2us || tries == 0) return {before, ticks};
    }
}

}  // namespace

HookReader::HookReader(RunTrace& trace) : trace_(trace) {
    const auto [first_time, first_ticks] = read_clocks();
    Sleep(5);
    const auto [time, ticks] = read_clocks();
    nanoseconds_per_tick_ =
        static_cast<double>((time - first_time).count()) / static_cast<double>(ticks - first_ticks);
}

void HookReader::reset() {
    // Positions are never used twice, so what is left in the ring has the wrong seals.
    position_ += 2 * HookRing::kCapacity;
    ring_.claimed = position_;
    ring_.read = position_;
    stuck_since_.reset();
    process_start_ = ticks_now();
}

void HookReader::begin_run() {
    run_start_ = ticks_now();
}

std::optional<Duration> HookReader::read(Debuggee& target, bool is_final) {
    const std::uint64_t end = std::min(ring_.claimed.load(), position_ + HookRing::kCapacity);
    const bool is_full = end == position_ + HookRing::kCapacity;
    std::optional<Duration> finished;
    const Thread* thread = nullptr;
    DWORD thread_id = 0;
    for (; position_ < end && !finished; ++position_) {
        const HookRing::Event& event = ring_.events[position_ % HookRing::kCapacity];
        const std::uint32_t seal = event.seal.load(std::memory_order_acquire);
        if ((seal & ~HookRing::kKindMask) != HookRing::seal_of(position_)) {
            // Its thread may have been killed, and must not hold up the others for ever.
            if (is_full && !stuck_since_) stuck_since_ = now();
            if (!is_final && (!stuck_since_ || now() - *stuck_since_ < 500ms)) break;
            continue;
        }
        stuck_since_.reset();
        const auto kind = static_cast<HookRing::Kind>(seal & HookRing::kKindMask);
        if (kind == HookRing::Kind::next_input) {
            finished = to_duration(event.ticks - std::exchange(run_start_, event.ticks));
            continue;
        }
        has_seen_hooks_ = true;
        if (std::exchange(thread_id, event.thread) != event.thread)
            thread = target.thread(thread_id);
        const abi::Site site = thread != nullptr ? thread->process->site_of(event.site) : 0;
        if (site == abi::kOutside) continue;
        trace_.switch_to(thread->number);
        trace_.add(Record::of(Mark::time, to_duration(event.ticks - process_start_).count()));
        trace_.add(kind == HookRing::Kind::enter
                       ? Record{thread->process->site_of(event.caller), site}
                       : Record::of(Mark::leave, site));
    }
    ring_.read.store(position_, std::memory_order_release);
    return finished;
}

Duration HookReader::to_duration(std::uint64_t ticks) const {
    const double signed_ticks = static_cast<double>(static_cast<std::int64_t>(ticks));
    return Duration(
        static_cast<Duration::rep>(std::max(signed_ticks * nanoseconds_per_tick_, 1.0)));
}

}  // namespace branchfuzz::agent
