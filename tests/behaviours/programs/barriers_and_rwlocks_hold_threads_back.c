// mode: snapshot
// At the snapshot some threads wait at a barrier, and others for a lock that has a writer.
#include "tests/behaviours/behaviour.h"

enum { kThreads = 3, kRounds = 5 };

static pthread_barrier_t everyone, readers;
static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static int arrivals, leaders, value;

static void* march(void* unused) {
    for (int round = 1; round <= kRounds; ++round) {
        __atomic_add_fetch(&arrivals, 1, __ATOMIC_SEQ_CST);
        const int role = pthread_barrier_wait(&everyone);
        __atomic_add_fetch(&leaders, role != 0, __ATOMIC_SEQ_CST);
        CHECK(__atomic_load_n(&arrivals, __ATOMIC_SEQ_CST) >= round * (kThreads + 1));
    }
    return unused;
}

static void* look(void* unused) {
    CHECK(pthread_rwlock_rdlock(&lock) == 0 && value == 1);
    // Every reader has the lock between these two.
    pthread_barrier_wait(&readers);
    pthread_barrier_wait(&readers);
    CHECK(value == 1 && pthread_rwlock_unlock(&lock) == 0);
    return unused;
}

int main(void) {
    pthread_t threads[2 * kThreads];
    pthread_barrier_init(&everyone, NULL, kThreads + 1);
    pthread_barrier_init(&readers, NULL, kThreads + 1);
    CHECK(pthread_rwlock_wrlock(&lock) == 0);
    for (int i = 0; i < 2 * kThreads; ++i) threads[i] = start_thread(i % 2 ? march : look, 0);
    let_others_run();

    TAKE_INPUT();
    CHECK(leaders == 0 && value++ == 0 && pthread_rwlock_unlock(&lock) == 0);
    march(NULL);
    pthread_barrier_wait(&readers);
    const struct timespec due = in_milliseconds(CLOCK_REALTIME, 3);
    CHECK(pthread_rwlock_timedwrlock(&lock, &due) == ETIMEDOUT);
    pthread_barrier_wait(&readers);
    CHECK(pthread_rwlock_wrlock(&lock) == 0);
    value = 2;
    for (int i = 0; i < 2 * kThreads; ++i) result_of(threads[i]);
    CHECK(leaders == kRounds);
    return 0;
}
