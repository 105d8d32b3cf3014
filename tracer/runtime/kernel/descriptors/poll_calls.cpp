#include "tracer/runtime/kernel/descriptors/poll_calls.h"

#include <sys/select.h>

#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/signals/signal_calls.h"
#include "tracer/runtime/kernel/time/time_calls.h"

namespace branchfuzz::runtime::descriptors {
namespace {

void set_deadline_after(Call& call, std::int64_t time) {
    if (!call.thread.wait.is_retry && time >= 0)
        call.thread.wait.deadline = call.kernel.clock().now() + time;
}

/// Notes one of the descriptors that the thread is about to wait for.
void watch(Call& call, const pollfd& watched) {
    Wait& wait = call.thread.wait;
    if (watched.fd < 0) return;
    call.kernel.descriptors().examine(watched.fd);
    if (wait.watched.is_full()) wait.what = Wait::For::change;
    if (wait.what == Wait::For::descriptors) wait.watched.add(watched);
}

/// Ends or goes on with a call that Linux has answered with `ready`. `list` calls `watch`.
template <typename List>
long conclude(Call& call, long ready, List list) {
    Wait& wait = call.thread.wait;
    // Linux gives EINTR for a signal only when nothing is ready.
    if (ready != 0 && ready != -EINTR) return ready;
    if (is_past_deadline(call) && !call.kernel.signals().has_signal_for(call.kernel, call.thread)) {
        // A loop that polls is waiting for another thread or process.
        if (!wait.is_retry) call.kernel.scheduler().yield(call.thread);
        let_next_process_start(call.kernel);
        return 0;
    }
    if (!wait.is_retry) {
        wait.what = Wait::For::descriptors;
        list();
    }
    return wait_for(call, wait.what, -EINTR);
}

/// select's three sets, which Linux overwrites with its answer.
class DescriptorSets {
public:
    explicit DescriptorSets(const Call& call)
        : count_(std::min(
              {call.number_at(0), std::max(FD_SETSIZE, call.kernel.descriptors().end()), kMost})),
          size_((count_ + 63) / 64 * sizeof(std::uint64_t)),
          places_{call.args[1], call.args[2], call.args[3]} {}

    bool read() {
        return std::ranges::all_of(kSets, [&](int set) {
            return places_[set] == 0 || read_guest(places_[set], bits_[set].data(), size_);
        });
    }
    [[nodiscard]] bool write() const {
        return std::ranges::all_of(kSets, [&](int set) {
            return places_[set] == 0 || write_guest(places_[set], bits_[set].data(), size_);
        });
    }
    long ask_linux() {
        const auto given = [&](int set) { return places_[set] != 0 ? bits_[set].data() : nullptr; };
        timeval no_wait{};
        return sys(SYS_select, count_, given(0), given(1), given(2), &no_wait);
    }
    void watch_all(Call& call) const {
        constexpr std::array<short, 3> kEvents{POLLIN, POLLOUT, POLLPRI};
        for (const int set : kSets) {
            for (int fd = 0; fd < count_ && places_[set] != 0; ++fd) {
                if ((bits_[set][fd / 64] >> (fd % 64) & 1) != 0) watch(call, {fd, kEvents[set], 0});
            }
        }
    }

private:
    static constexpr int kMost = 1 << 16;
    static constexpr std::array kSets{0, 1, 2};

    int count_;
    std::size_t size_;
    std::array<Address, 3> places_;
    std::array<std::array<std::uint64_t, kMost / 64>, 3> bits_;
};

long prepare_select(Call& call) {
    if (call.number == SYS_pselect6) {
        std::array<std::uint64_t, 2> mask{};
        if (call.args[5] != 0 && !read_guest(call.args[5], mask)) return -EFAULT;
        const long result = time::set_deadline(call, call.args[4]);
        return result != 0 ? result : signals::use_call_mask(call, mask[0], mask[1]);
    }
    if (call.args[4] == 0) return 0;
    constexpr long kMicroseconds = 1'000'000;
    timeval limit{};
    if (!read_guest(call.args[4], limit)) return -EFAULT;
    const auto time = time::to_nanoseconds(
        timeval{limit.tv_sec + (limit.tv_usec / kMicroseconds), limit.tv_usec % kMicroseconds});
    if (!time) return -EINVAL;
    set_deadline_after(call, *time);
    return 0;
}

}  // namespace

long poll(Call& call) {
    const bool has_mask = call.number == SYS_ppoll;
    if (!has_mask) set_deadline_after(call, call.number_at(2) * abi::kMillisecond);
    long result = has_mask ? time::set_deadline(call, call.args[2]) : 0;
    if (has_mask && result == 0) result = signals::use_call_mask(call, call.args[3], call.args[4]);
    if (result != 0) return result;

    result = conclude(call, sys(SYS_poll, call.args[0], call.args[1], 0), [&] {
        for (unsigned i = 0; i < static_cast<unsigned>(call.args[1]); ++i) {
            if (pollfd watched{}; read_guest(call.args[0] + (i * sizeof watched), watched))
                watch(call, watched);
        }
    });
    if (has_mask && result != kBlocked)
        reply(call.args[2], abi::to_timespec(time::time_left(call)));
    return result;
}

long select(Call& call) {
    if (const long result = prepare_select(call); result != 0) return result;
    if (call.number_at(0) < 0) return -EINVAL;
    DescriptorSets sets(call);
    if (!sets.read()) return -EFAULT;
    const long result = conclude(call, sets.ask_linux(), [&] {
        DescriptorSets wanted(call);
        if (wanted.read()) wanted.watch_all(call);
    });
    if (result == kBlocked) return result;
    if (call.number == SYS_select) reply(call.args[4], time::to_timeval(time::time_left(call)));
    if (call.number == SYS_pselect6) reply(call.args[4], abi::to_timespec(time::time_left(call)));
    return result < 0 || sets.write() ? result : -EFAULT;
}

long epoll_wait(Call& call) {
    const bool is_exact = call.number == SYS_epoll_pwait2;
    if (!is_exact) set_deadline_after(call, call.number_at(3) * abi::kMillisecond);
    long result = is_exact ? time::set_deadline(call, call.args[3]) : 0;
    if (call.number != SYS_epoll_wait && result == 0)
        result = signals::use_call_mask(call, call.args[4], call.args[5]);
    if (result != 0) return result;
    return conclude(call, sys(SYS_epoll_wait, call.fd(), call.args[1], call.args[2], 0),
                    [&] { watch(call, {call.fd(), POLLIN, 0}); });
}

long epoll_ctl(Call& call) {
    call.kernel.descriptors().examine(call.fd(2));
    return pass(call);
}

}  // namespace branchfuzz::runtime::descriptors
