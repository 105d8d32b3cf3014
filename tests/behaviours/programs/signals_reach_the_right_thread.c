// mode: snapshot
// A signal for a thread goes to that one, and a signal for the process to one that wants it.
#include <semaphore.h>

#include "tests/behaviours/behaviour.h"

static __thread volatile int handled;
static sem_t ready;

HANDLER(note) {
    CHECK(info->si_code == SI_TKILL && info->si_pid == getpid());
    handled = handled + 1;
}

static int is_pending(int signal) {
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, signal);
}

static void* suspend(void* unused) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    sigdelset(&mask, SIGUSR1);
    CHECK(sem_post(&ready) == 0 && FAILS(sigsuspend(&mask), EINTR) && handled == 1);
    CHECK(!is_pending(SIGHUP));
    return unused;
}

static void* collect(void* unused) {
    const sigset_t queued = block_signal(SIGRTMIN);
    const sigset_t plain = block_signal(SIGUSR2);
    int signal = 0;
    CHECK(sem_post(&ready) == 0 && sigwait(&plain, &signal) == 0 && signal == SIGUSR2);
    for (int value = 1; value <= 3; ++value) {
        siginfo_t info;
        CHECK(sigwaitinfo(&queued, &info) == SIGRTMIN && info.si_value.sival_int == value);
    }
    const struct timespec moment = {0, 1000000};
    CHECK(FAILS(sigtimedwait(&queued, NULL, &moment), EAGAIN));
    return unused;
}

int main(void) {
    handle(SIGUSR1, note, 0);
    const sigset_t hangup = block_signal(SIGHUP);
    block_signal(SIGUSR1);
    block_signal(SIGUSR2);
    block_signal(SIGRTMIN);
    sem_init(&ready, 0, 0);
    const pthread_t sleeper = start_thread(suspend, 0);
    const pthread_t collector = start_thread(collect, 0);
    CHECK(sem_wait(&ready) == 0 && sem_wait(&ready) == 0);
    CHECK(raise(SIGHUP) == 0 && sigqueue(getpid(), SIGRTMIN, (union sigval){1}) == 0);
    let_others_run();

    TAKE_INPUT();
    CHECK(!is_pending(SIGUSR1) && pthread_kill(sleeper, SIGUSR1) == 0);
    result_of(sleeper);
    CHECK(handled == 0 && is_pending(SIGHUP) && sigwaitinfo(&hangup, NULL) == SIGHUP);
    CHECK(sigqueue(getpid(), SIGRTMIN, (union sigval){2}) == 0);
    CHECK(sigqueue(getpid(), SIGRTMIN, (union sigval){3}) == 0 && kill(getpid(), SIGUSR2) == 0);
    result_of(collector);
    // The next run must not find this one.
    return raise(SIGUSR1);
}
