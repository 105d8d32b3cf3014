// output: native
#include "tests/behaviours/behaviour.h"

HANDLER(say) {
    sigset_t now;
    sigprocmask(SIG_BLOCK, NULL, &now);
    printf("signal %d, value %d, blocked %d %d\n", signal, info->si_value.sival_int,
           sigismember(&now, signal), sigismember(&now, SIGHUP));
}

static void send_blocked(int signal, int count) {
    sigset_t set;
    sigset_t pending;
    sigemptyset(&set);
    sigaddset(&set, signal);
    sigprocmask(SIG_BLOCK, &set, NULL);
    for (int i = 1; i <= count; ++i) sigqueue(getpid(), signal, (union sigval){.sival_int = i});
    sigpending(&pending);
    printf("pending %d\n", sigismember(&pending, signal));
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

int main(void) {
    handle(SIGRTMIN, say, 0);
    send_blocked(SIGRTMIN, 3);
    handle(SIGSEGV, say, SA_NODEFER);
    send_blocked(SIGSEGV, 1);
    handle(SIGUSR1, say, (int)SA_RESETHAND);
    send_blocked(SIGUSR1, 2);
    CHECK(signal(SIGUSR1, SIG_IGN) == SIG_DFL);

    sigset_t all;
    sigset_t none;
    sigfillset(&all);
    sigemptyset(&none);
    handle(SIGUSR2, say, 0);
    sigprocmask(SIG_SETMASK, &all, NULL);
    sigqueue(getpid(), SIGUSR2, (union sigval){.sival_int = 9});
    CHECK(sigsuspend(&none) == -1 && errno == EINTR);
    int waited = 0;
    CHECK(kill(getpid(), SIGBUS) == 0 && sigwait(&all, &waited) == 0 && waited == SIGBUS);
    sigprocmask(SIG_BLOCK, NULL, &none);
    return sigismember(&none, SIGUSR2) ? 0 : 1;
}
