// The steps that ask which descriptors are ready. None of them waits.
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "tests/kernel/random_calls/calls.h"

enum { kMostPolled = 5, kMostEvents = 256 };

void poll_some(void) {
    struct pollfd watched[kMostPolled];
    const int count = 1 + below(kMostPolled);
    for (int i = 0; i < count; ++i) {
        watched[i].fd = pick(kAnyKind);
        watched[i].events = (short)some_of(POLLIN | POLLOUT | POLLPRI | POLLRDHUP | POLLRDNORM);
        watched[i].revents = -1;
    }
    const struct timespec now = {0, errs() ? -1 : 0};
    if (below(2) == 0) {
        logged(poll(watched, count, 0), "poll()");
    } else if (logged(ppoll(watched, count, &now, NULL), "ppoll(%ld)", now.tv_nsec) == -1) {
        return;
    }
    for (int i = 0; i < count; ++i)
        printf(" [%d: %#x of %#x]", watched[i].fd, watched[i].revents, watched[i].events);
}

static unsigned long bits_of(const fd_set* set) {
    unsigned long bits = 0;
    memcpy(&bits, set, sizeof bits);
    return bits;
}

void select_some(void) {
    fd_set sets[3];
    memset(sets, 0, sizeof sets);
    for (int i = 0; i < 8; ++i) {
        const int fd = pick(kAnyKind);
        fd_set* const set = &sets[below(3)];
        if (fd >= 0 && fd < kEndFd) FD_SET(fd, set);
    }
    printf("\nsets %#lx %#lx %#lx", bits_of(&sets[0]), bits_of(&sets[1]), bits_of(&sets[2]));
    const int end = errs() ? -1 : (int)ONE_OF(kEndFd, kEndFd, 8);
    struct timeval now = {0, 0};
    logged(select(end, &sets[0], &sets[1], &sets[2], &now), "select(%d)", end);
    printf(" [%#lx %#lx %#lx]", bits_of(&sets[0]), bits_of(&sets[1]), bits_of(&sets[2]));
}

void change_watch(void) {
    static uint64_t watches;
    const int set = pick(kEpoll);
    const int fd = pick(has(kNested) ? kAnyKind : kAnyKind & ~kEpoll);
    const int change = errs() ? 9
                              : (int)ONE_OF(EPOLL_CTL_ADD, EPOLL_CTL_ADD, EPOLL_CTL_ADD,
                                            EPOLL_CTL_MOD, EPOLL_CTL_MOD, EPOLL_CTL_DEL);
    struct epoll_event wanted = {some_of(EPOLLIN | EPOLLOUT | EPOLLRDHUP), {.u64 = ++watches}};
    if (below(2) == 0) wanted.events |= EPOLLIN;
    if (has(kEdge)) wanted.events |= ONE_OF(0, EPOLLET, EPOLLET, EPOLLONESHOT);
    const bool is_null = errs();
    logged(epoll_ctl(set, change, fd, is_null ? NULL : &wanted),
           "epoll_ctl(%d, %d, %d, %#x, watch %lu%s)", set, change, fd, wanted.events, watches,
           is_null ? ", null" : "");
}

static int by_watch(const void* first, const void* second) {
    return (int)(((const struct epoll_event*)first)->data.u64 -
                 ((const struct epoll_event*)second)->data.u64);
}

void collect_events(void) {
    struct epoll_event ready[kMostEvents];
    const int set = pick(kEpoll);
    const int room = errs() ? 0 : kMostEvents;
    const long count = logged(epoll_wait(set, ready, room, 0), "epoll_wait(%d, %d)", set, room);
    // Linux promises no order.
    if (count > 0) qsort(ready, count, sizeof ready[0], by_watch);
    for (long i = 0; i < count; ++i)
        printf(" [watch %lu: %#x]", ready[i].data.u64, ready[i].events);
}
