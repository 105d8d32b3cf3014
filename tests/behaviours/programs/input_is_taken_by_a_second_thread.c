// mode: snapshot
// At the snapshot the main thread waits in a join, and a third thread has not finished its work.
#include "tests/behaviours/behaviour.h"

static int runs;

static void* count(void* unused) {
    (void)unused;
    intptr_t sum = 0;
    for (int i = 1; i <= 100; ++i) {
        sum += i;
        sched_yield();
    }
    return (void*)sum;
}

static void* parse(void* unused) {
    (void)unused;
    const pid_t id = gettid();
    const pthread_t counter = start_thread(count, 0);
    sched_yield();

    TAKE_INPUT();
    CHECK(++runs == 1 && gettid() == id && id != getpid());
    return (void*)result_of(counter);
}

int main(void) {
    CHECK(result_of(start_thread(parse, 0)) == 5050 && gettid() == getpid());
    return 0;
}
