#include "tracer/runtime/kernel/snapshot/poll_sets.h"

#include <linux/kcmp.h>
#include <poll.h>

#include "tracer/runtime/kernel/descriptors/descriptors.h"
#include "tracer/runtime/kernel/snapshot/fd_info.h"

namespace branchfuzz::runtime {

namespace {

/// A one-shot watch that has had its event.
bool is_spent(const Watch& watch) {
    return (watch.event.events & EPOLLERR) == 0;
}

bool can_be_added(int set, const Watch& watch) {
    // The file may have another number by now.
    const kcmp_epoll_slot slot{static_cast<unsigned>(set), static_cast<unsigned>(watch.fd), 0};
    const long own = sys(SYS_getpid);
    const long order = sys(SYS_kcmp, own, own, KCMP_EPOLL_TFD, watch.fd, &slot);
    // Only an event spends a watch.
    return order <= 0 && order != -EBADF &&
           (!is_spent(watch) || poll_now(watch.fd, POLLIN | POLLOUT) != 0);
}

}  // namespace

std::optional<std::span<const Watch>> save_watches(Arena& arena, int set) {
    std::size_t count = 0;
    for_each_info(set, "tfd:", [&](InfoLine) { ++count; });
    const std::span<Watch> watches = arena.make_array<Watch>(count);
    const std::span<epoll_event> waiting = arena.make_array<epoll_event>(count);
    if (waiting.size() != count || watches.size() != count) return std::nullopt;

    // tfd: 5 events: 19 data: 5
    count = 0;
    for_each_info(set, "tfd:", [&](InfoLine line) {
        Watch& watch = watches[count++];
        watch.fd = static_cast<int>(line.number(0));
        watch.event.events = line.number(1, 16);
        watch.event.data.u64 = line.number(1, 16);
    });
    std::ranges::sort(watches, {}, &Watch::fd);
    if (std::ranges::adjacent_find(watches, {}, &Watch::fd) != watches.end() ||
        !std::ranges::all_of(watches,
                             [&](const Watch& watch) { return can_be_added(set, watch); })) {
        return std::nullopt;
    }
    const long ready = sys(SYS_epoll_wait, set, waiting.data(), waiting.size(), 0);
    for (int turn = 1; turn <= ready; ++turn) {
        const epoll_event event = waiting[turn - 1];
        // Several may have the same data.
        const auto found = std::ranges::find_if(watches, [&](const Watch& watch) {
            return watch.turn == 0 && watch.event.data.u64 == event.data.u64 &&
                   (event.events & ~watch.event.events) == 0 &&
                   (poll_now(watch.fd, static_cast<short>(event.events)) & event.events) != 0;
        });
        if (found != watches.end()) found->turn = turn;
    }
    std::ranges::sort(watches, {},
                      [](const Watch& watch) { return std::pair(watch.turn, watch.fd); });
    return watches;
}

void add_watches(int set, std::span<const Watch> watches) {
    const auto waiting = std::ranges::find_if(watches, &Watch::turn);
    const auto add = [&](Watch watch) {
        if (is_spent(watch)) watch.event.events |= EPOLLIN | EPOLLOUT;
        sys(SYS_epoll_ctl, set, EPOLL_CTL_ADD, watch.fd, &watch.event);
    };
    std::for_each(watches.begin(), waiting, add);
    // To add a descriptor that is ready makes an event, which these have had already.
    const auto may_have_event = [](const Watch& watch) {
        return (watch.event.events & (EPOLLET | EPOLLONESHOT)) != 0;
    };
    if (std::any_of(watches.begin(), waiting, may_have_event)) {
        std::array<epoll_event, 64> taken;
        for (std::size_t left = watches.size(); left != 0; left -= std::min(left, taken.size()))
            sys(SYS_epoll_wait, set, taken.data(), taken.size(), 0);
    }
    std::for_each(waiting, watches.end(), add);
}

}  // namespace branchfuzz::runtime
