// counts: 777
// Cancellation is a signal, and an unwind through its frame.
#include "tests/behaviours/behaviour.h"

static pthread_t first;

static void* sleep_for_ever(void* unused) {
    while (unused == NULL) pause();
    return unused;
}

static void* work(void* unused) {
    pthread_t sleeper;
    void* result = NULL;
    CHECK(pthread_create(&sleeper, NULL, sleep_for_ever, NULL) == 0);
    usleep(20000);
    CHECK(pthread_cancel(sleeper) == 0 && pthread_join(sleeper, &result) == 0);
    CHECK(result == PTHREAD_CANCELED && pthread_join(first, NULL) == 0);
    spin(777);
    return unused;
}

int main(void) {
    pthread_t thread;
    first = pthread_self();
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    pthread_exit(NULL);
}
