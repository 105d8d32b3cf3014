// The steps that change how a descriptor behaves, or ask about it.
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

#include "tests/kernel/random_calls/calls.h"

enum { kHour = 3600 };

void change_flags(void) {
    const int fd = pick(kAnyKind);
    const int flags = some_of(O_NONBLOCK | O_APPEND);
    const int on = below(2);
    switch (below(3)) {
        case 0: logged(fcntl(fd, F_SETFL, flags), "F_SETFL(%d, %#x)", fd, flags); break;
        case 1: logged(fcntl(fd, F_SETFD, on), "F_SETFD(%d, %d)", fd, on); break;
        default: logged(ioctl(fd, FIONBIO, &on), "FIONBIO(%d, %d)", fd, on);
    }
}

static void ask_about_socket(void) {
    const int fd = pick(kSockets);
    const int option = (int)ONE_OF(SO_TYPE, SO_ERROR, SO_DOMAIN);
    int value = -1;
    socklen_t size = sizeof value;
    logged(getsockopt(fd, SOL_SOCKET, option, &value, &size), "getsockopt(%d, %d)", fd, option);
    printf(" [%d]", value);
}

void ask_about_descriptor(void) {
    const int fd = pick(kAnyKind);
    struct stat status = {0};
    int waiting = -1;
    switch (below(has(kSockets) ? 6 : 5)) {
        case 0: logged(fcntl(fd, F_GETFL), "F_GETFL(%d)", fd); break;
        case 1: logged(fcntl(fd, F_GETFD), "F_GETFD(%d)", fd); break;
        case 2: logged(lseek(fd, 0, SEEK_CUR), "lseek(%d, 0, SEEK_CUR)", fd); break;
        case 3:
            logged(fstat(fd, &status), "fstat(%d)", fd);
            printf(" [type %#o, size %ld]", status.st_mode & S_IFMT, status.st_size);
            break;
        case 4:
            logged(ioctl(fd, FIONREAD, &waiting), "FIONREAD(%d)", fd);
            printf(" [%d]", waiting);
            break;
        default: ask_about_socket();
    }
}

/// A timer is off, or due at once, or due so late that the program never sees it.
void set_timer(void) {
    enum { kOff, kPast, kAtOnce, kDistant, kWays };
    const int fd = pick(kTimerfd);
    const int way = below(kWays);
    struct itimerspec setting = {{0, 0}, {0, 0}};
    if (way == kPast || way == kAtOnce) setting.it_value.tv_nsec = 1;
    if (way == kDistant) setting.it_value.tv_sec = kHour;
    if (way != kPast) setting.it_interval.tv_sec = ONE_OF(0, kHour);
    if (errs()) setting.it_value.tv_nsec = 1000000000;

    struct itimerspec before;
    if (logged(timerfd_settime(fd, way == kPast ? TFD_TIMER_ABSTIME : 0, &setting, &before),
               "timerfd_settime(%d, way %d, every %ld)", fd, way, setting.it_interval.tv_sec) != 0)
        return;
    printf(" [was set %d, every %ld]", before.it_value.tv_sec > 0, before.it_interval.tv_sec);
    // Even a timer that is overdue expires a moment later, in an interrupt.
    struct pollfd expiry = {fd, POLLIN, 0};
    if (way == kPast || way == kAtOnce) logged(poll(&expiry, 1, -1), "poll(%d) until due", fd);
}

void change_signal_set(void) {
    const int fd = pick(kSignalfd);
    const int chosen = below(16);
    const sigset_t signals = some_signals(chosen);
    // That would make a new one.
    if (fd != -1) logged(signalfd(fd, &signals, 0), "signalfd(%d, %#x)", fd, chosen);
}
