// mode: snapshot
// The owner takes its locks before the snapshot, and ends in each run while another thread waits.
#include <semaphore.h>

#include "tests/behaviours/behaviour.h"

static pthread_mutex_t mended, abandoned, inheriting;
static sem_t holds_all, may_end;

static void make_robust(pthread_mutex_t* mutex, int protocol) {
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setprotocol(&kind, protocol);
    CHECK(pthread_mutex_init(mutex, &kind) == 0);
}

static void* own(void* unused) {
    CHECK(pthread_mutex_lock(&mended) == 0 && pthread_mutex_lock(&abandoned) == 0);
    CHECK(pthread_mutex_lock(&inheriting) == 0);
    CHECK(sem_post(&holds_all) == 0 && sem_wait(&may_end) == 0);
    let_others_run();
    return unused;
}

static void* mend(void* mutex) {
    CHECK(pthread_mutex_lock(mutex) == EOWNERDEAD && pthread_mutex_consistent(mutex) == 0);
    CHECK(pthread_mutex_unlock(mutex) == 0 && pthread_mutex_lock(mutex) == 0);
    CHECK(pthread_mutex_unlock(mutex) == 0);
    return NULL;
}

int main(void) {
    make_robust(&mended, PTHREAD_PRIO_NONE);
    make_robust(&abandoned, PTHREAD_PRIO_NONE);
    make_robust(&inheriting, PTHREAD_PRIO_INHERIT);
    sem_init(&holds_all, 0, 0);
    sem_init(&may_end, 0, 0);
    const pthread_t owner = start_thread(own, 0);
    CHECK(sem_wait(&holds_all) == 0);
    const pthread_t heir = start_thread(mend, (intptr_t)&inheriting);
    let_others_run();

    TAKE_INPUT();
    CHECK(pthread_mutex_trylock(&mended) == EBUSY && sem_post(&may_end) == 0);
    mend(&mended);
    result_of(owner);
    result_of(heir);
    CHECK(pthread_mutex_lock(&abandoned) == EOWNERDEAD && pthread_mutex_unlock(&abandoned) == 0);
    CHECK(pthread_mutex_lock(&abandoned) == ENOTRECOVERABLE);
    return 0;
}
