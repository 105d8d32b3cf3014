// mode: snapshot
// The kernel itself passes a mutex with priority inheritance from its owner to a waiter.
#include "tests/behaviours/behaviour.h"

enum { kThreads = 3, kRounds = 20 };

static pthread_mutex_t lock;
static volatile int total;

static void* add(void* unused) {
    for (int i = 0; i < kRounds; ++i) {
        CHECK(pthread_mutex_lock(&lock) == 0);
        const int seen = total;
        sched_yield();
        total = seen + 1;
        CHECK(pthread_mutex_unlock(&lock) == 0);
    }
    return unused;
}

static void* be_refused(void* unused) {
    const struct timespec due = in_milliseconds(CLOCK_REALTIME, 5);
    CHECK(pthread_mutex_trylock(&lock) == EBUSY && pthread_mutex_unlock(&lock) == EPERM);
    CHECK(pthread_mutex_timedlock(&lock, &due) == ETIMEDOUT && has_passed(CLOCK_REALTIME, due));
    return unused;
}

int main(void) {
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
    pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_ERRORCHECK);
    CHECK(pthread_mutex_init(&lock, &kind) == 0 && pthread_mutex_lock(&lock) == 0);
    pthread_t threads[kThreads];
    for (int i = 0; i < kThreads; ++i) threads[i] = start_thread(add, 0);
    let_others_run();

    TAKE_INPUT();
    run_in_thread(be_refused);
    CHECK(total == 0 && pthread_mutex_lock(&lock) == EDEADLK && pthread_mutex_unlock(&lock) == 0);
    for (int i = 0; i < kThreads; ++i) result_of(threads[i]);
    CHECK(total == kThreads * kRounds);
    return 0;
}
