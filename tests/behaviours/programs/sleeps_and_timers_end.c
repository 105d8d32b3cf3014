// stepping: slow
// edges: vary
// After each kind of wait, the clock shows that the time has passed.
#include <poll.h>
#include <semaphore.h>
#include <sys/timerfd.h>

#include "tests/behaviours/behaviour.h"

static const int64_t kWait = 20000000;

static struct timespec soon(clockid_t clock) {
    const int64_t due = nanoseconds(clock) + kWait;
    return (struct timespec){due / 1000000000, due % 1000000000};
}

static void check_waited(void) {
    static int64_t last;
    const int64_t now = nanoseconds(CLOCK_MONOTONIC);
    CHECK(now - last >= kWait - 10000);
    last = now;
}

HANDLER(wake) {}

int main(void) {
    check_waited();
    poll(NULL, 0, 20);
    check_waited();

    struct timespec due = soon(CLOCK_MONOTONIC);
    CHECK(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) == 0);
    check_waited();

    sem_t never;
    sem_init(&never, 0, 0);
    due = soon(CLOCK_REALTIME);
    CHECK(sem_timedwait(&never, &due) == -1 && errno == ETIMEDOUT);
    check_waited();

    for (const int64_t end = nanoseconds(CLOCK_MONOTONIC) + kWait;
         nanoseconds(CLOCK_MONOTONIC) < end;) {
    }
    check_waited();

    uint64_t expiries = 0;
    const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    const struct itimerspec once = {{0, 0}, soon(CLOCK_MONOTONIC)};
    CHECK(timerfd_settime(timer, TFD_TIMER_ABSTIME, &once, NULL) == 0 &&
          read(timer, &expiries, 8) == 8);
    check_waited();

    handle(SIGALRM, wake, 0);
    ualarm(200000, 0);
    pause();
    check_waited();
    return 0;
}
