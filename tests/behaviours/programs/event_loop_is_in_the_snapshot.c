// mode: snapshot
// A thread waits in epoll for an event, a timer and a signal, and tells of each through a pipe.
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

#include "tests/behaviours/behaviour.h"

static int set, event, timer, signals, news[2];

static void watch(int fd) {
    struct epoll_event wanted = {EPOLLIN, {.fd = fd}};
    CHECK(epoll_ctl(set, EPOLL_CTL_ADD, fd, &wanted) == 0);
}

static void* loop(void* unused) {
    for (;;) {
        struct epoll_event ready;
        struct signalfd_siginfo info;
        uint64_t count = 0;
        CHECK(epoll_wait(set, &ready, 1, -1) == 1 && ready.events == EPOLLIN);
        if (ready.data.fd == signals) {
            CHECK(read(signals, &info, sizeof info) == sizeof info && info.ssi_signo == SIGTERM);
            return unused;
        }
        CHECK(read(ready.data.fd, &count, sizeof count) == sizeof count);
        dprintf(news[1], "%s %d", ready.data.fd == event ? "event" : "timer", (int)count);
    }
}

int main(void) {
    const sigset_t ending = block_signal(SIGTERM);
    set = epoll_create1(0);
    watch(event = eventfd(0, 0));
    watch(timer = timerfd_create(CLOCK_MONOTONIC, 0));
    watch(signals = signalfd(-1, &ending, 0));
    struct itimerspec setting = {{0, 0}, {3600, 0}};
    CHECK(pipe(news) == 0 && timerfd_settime(timer, 0, &setting, NULL) == 0);
    const pthread_t looper = start_thread(loop, 0);
    CHECK(eventfd_write(event, 2) == 0 && gives(news[0], "event 2"));
    let_others_run();

    TAKE_INPUT();
    CHECK(eventfd_write(event, 7) == 0 && gives(news[0], "event 7"));
    struct itimerspec before;
    setting.it_value = in_milliseconds(CLOCK_MONOTONIC, 10);
    CHECK(timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, &before) == 0);
    CHECK(before.it_value.tv_sec > 3000 && before.it_value.tv_sec < 3600);
    CHECK(gives(news[0], "timer 1") && has_passed(CLOCK_MONOTONIC, setting.it_value));
    CHECK(kill(getpid(), SIGTERM) == 0);
    result_of(looper);

    // The next run must find none of this.
    CHECK(eventfd_write(event, 100) == 0 && epoll_ctl(set, EPOLL_CTL_DEL, timer, NULL) == 0);
    CHECK(takes(news[1], "stale") && close(signals) == 0);
    return 0;
}
