// mode: snapshot
// A run joins some of its threads, and leaves others blocked or busy. The next finds none of them.
#include <semaphore.h>
#include <xmmintrin.h>

#include "tests/behaviours/behaviour.h"

enum { kThreads = 8, kRoundToZero = 0x6000 };

static __thread intptr_t own = 5;
static pid_t ids[kThreads];
static sem_t arrived;
static volatile int strays;

static void* keep_own_state(void* argument) {
    const intptr_t index = (intptr_t)argument;
    const unsigned rounding = _mm_getcsr() | (index % 2 * kRoundToZero);
    CHECK(own == 5);
    own = index;
    ids[index] = gettid();
    _mm_setcsr(rounding);
    sched_yield();
    CHECK(_mm_getcsr() == rounding && ids[index] == gettid());
    return (void*)(own * 3);
}

static void* stay(void* is_busy) {
    __atomic_add_fetch(&strays, 1, __ATOMIC_SEQ_CST);
    sem_post(&arrived);
    for (;;) is_busy ? sched_yield() : pause();
    return NULL;
}

int main(void) {
    sem_init(&arrived, 0, 0);
    // This leaves a stack in the C library's cache, which the first thread of each run takes.
    CHECK(result_of(start_thread(keep_own_state, 1)) == 3);

    TAKE_INPUT();
    let_others_run();
    CHECK(strays == 0 && ids[0] == 0);
    pthread_t threads[kThreads];
    for (int i = 0; i < kThreads; ++i) threads[i] = start_thread(keep_own_state, i);
    for (int i = 0; i < kThreads; ++i) {
        CHECK(result_of(threads[i]) == 3 * i && ids[i] != getpid());
        for (int earlier = 0; earlier < i; ++earlier) CHECK(ids[earlier] != ids[i]);
    }
    CHECK(own == 5 && (_mm_getcsr() & kRoundToZero) == 0 && gettid() == getpid());

    for (int is_busy = 0; is_busy < 2; ++is_busy)
        CHECK(pthread_detach(start_thread(stay, is_busy)) == 0 && sem_wait(&arrived) == 0);
    return 0;
}
