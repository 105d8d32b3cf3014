// stepping: slow
// preempted: by a timer
// mode: snapshot
// The loop makes no system call, so only its own branches can bring a timer's time.
#include <sys/time.h>

#include "tests/behaviours/behaviour.h"

enum { kMicroseconds = 100 };

static volatile int last_signal, last_value;

HANDLER(note) {
    last_value = info->si_code == SI_TIMER ? info->si_value.sival_int : 0;
    last_signal = signal;
}

static void work_until(int signal, int value) {
    while (last_signal == 0) {
    }
    CHECK(last_signal == signal && last_value == value);
    last_signal = 0;
}

static timer_t make_timer(clockid_t clock, int value) {
    struct sigevent how = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1, .sigev_value.sival_int = value};
    timer_t timer;
    CHECK(timer_create(clock, &how, &timer) == 0);
    return timer;
}

int main(void) {
    const struct itimerspec soon = {{0, 0}, {0, kMicroseconds * 1000}};
    const struct itimerspec distant = {{0, 0}, {3600, 0}};
    const struct itimerval once = {{0, 0}, {0, kMicroseconds}};
    handle(SIGUSR1, note, 0);
    handle(SIGALRM, note, 0);
    handle(SIGPROF, note, 0);
    const timer_t early = make_timer(CLOCK_MONOTONIC, 1);
    CHECK(timer_settime(early, 0, &distant, NULL) == 0 && alarm(3600) == 0);

    TAKE_INPUT();
    struct itimerspec before;
    CHECK(timer_settime(early, 0, &soon, &before) == 0 && before.it_value.tv_sec > 3000);
    work_until(SIGUSR1, 1);
    CHECK(timer_delete(early) == 0 && FAILS(timer_gettime(early, &before), EINVAL));
    CHECK(timer_settime(make_timer(CLOCK_PROCESS_CPUTIME_ID, 2), 0, &soon, NULL) == 0);
    work_until(SIGUSR1, 2);

    CHECK(alarm(0) > 3000 && ualarm(kMicroseconds, 0) == 0);
    work_until(SIGALRM, 0);
    CHECK(setitimer(ITIMER_PROF, &once, NULL) == 0);
    work_until(SIGPROF, 0);
    // If it outlived the run, this would be the first signal of the next.
    block_signal(SIGUSR1);
    return timer_settime(make_timer(CLOCK_MONOTONIC, 3), 0, &soon, NULL);
}
