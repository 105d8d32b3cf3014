// The steps that make, copy and close descriptors.
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include "tests/kernel/random_calls/calls.h"

// With no more than these open, a new descriptor from kFirstFd + 3 on is below kEndFd.
enum { kMostOpen = 14, kUnknownFlag = 1 << 28 };

static bool has_room(void) {
    int count = 0;
    for (int fd = kFirstFd; fd < kEndFd; ++fd) count += kind_of[fd] != 0;
    return count < kMostOpen;
}

static void note(long fd, int kind) {
    if (fd >= kFirstFd && fd < kEndFd) kind_of[fd] = kind;
}

static void make_pair(int kind, int flags) {
    const int type = kind == kStream     ? SOCK_STREAM
                     : kind == kDatagram ? SOCK_DGRAM
                                         : SOCK_SEQPACKET;
    int ends[2];
    const long result = kind == kPipe ? logged(pipe2(ends, flags), "pipe2(%#x)", flags)
                                      : logged(socketpair(AF_UNIX, type | flags, 0, ends),
                                               "socketpair(%d, %#x)", type, flags);
    if (result != 0) return;
    printf(" [%d %d]", ends[0], ends[1]);
    note(ends[0], kind);
    note(ends[1], kind);
    if ((flags & O_NONBLOCK) != 0 && below(6) == 0) flood(ends[0], ends[1]);
}

static long open_file(int flags) {
    const char name[] = {(char)('a' + below(3)), 0};
    if (below(5) == 0) logged(unlink(name), "unlink(%s)", name);
    flags |= (int)ONE_OF(O_RDONLY, O_WRONLY, O_RDWR, O_RDWR);
    flags |= (int)ONE_OF(0, O_CREAT, O_CREAT, O_CREAT | O_EXCL, O_CREAT | O_TRUNC);
    flags |= some_of(O_APPEND);
    return logged(open(name, flags, 0600), "open(%s, %#x)", name, flags);
}

static long make_single(int kind, int flags) {
    const int value = below(16);
    const sigset_t signals = some_signals(value);
    switch (kind) {
        case kEventfd:
            flags |= some_of(EFD_SEMAPHORE);
            return logged(eventfd(value % 3, flags), "eventfd(%d, %#x)", value % 3, flags);
        case kTimerfd:
            return logged(timerfd_create(value % 2 ? CLOCK_MONOTONIC : CLOCK_REALTIME, flags),
                          "timerfd_create(%d, %#x)", value % 2, flags);
        case kSignalfd:
            return logged(signalfd(-1, &signals, flags), "signalfd(%#x, %#x)", value, flags);
        case kMemfd:
            flags = (flags & kUnknownFlag) | some_of(MFD_CLOEXEC);
            return logged(memfd_create("name", flags), "memfd_create(%#x)", flags);
        case kEpoll:
            flags &= ~O_NONBLOCK;
            return logged(epoll_create1(flags), "epoll_create1(%#x)", flags);
        default: return open_file(flags & ~kUnknownFlag);
    }
}

void make_descriptor(void) {
    if (!has_room()) return;
    int kind = 0;
    while (!has(kind & kAnyKind)) kind = 1 << below(16);
    // Every call that makes a descriptor gives these two flags the values that open() does.
    int flags = some_of(O_CLOEXEC);
    if (below(4) != 0) flags |= O_NONBLOCK;
    if (errs()) flags |= kUnknownFlag;
    (kind & (kPipe | kSockets)) != 0 ? make_pair(kind, flags)
                                     : note(make_single(kind, flags), kind);
}

void duplicate_descriptor(void) {
    if (!has_room()) return;
    const int fd = pick(kAnyKind);
    const int to = kFirstFd + below(kEndFd - kFirstFd);
    const int least = kFirstFd + below(4);
    long copy = -1;
    switch (below(4)) {
        case 0: copy = logged(dup(fd), "dup(%d)", fd); break;
        case 1: copy = logged(dup2(fd, to), "dup2(%d, %d)", fd, to); break;
        case 2: copy = logged(dup3(fd, to, O_CLOEXEC), "dup3(%d, %d)", fd, to); break;
        default:
            copy = logged(fcntl(fd, F_DUPFD_CLOEXEC, least), "F_DUPFD_CLOEXEC(%d, %d)", fd, least);
    }
    if (copy != -1) note(copy, kind_of[fd]);
}

void close_descriptor(void) {
    const int fd = pick(kAnyKind);
    logged(close(fd), "close(%d)", fd);
    note(fd, 0);
}
