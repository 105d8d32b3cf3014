// A constructor starts a thread that main later waits on.
#include <semaphore.h>

#include "tests/behaviours/behaviour.h"

static sem_t asked;
static sem_t answered;

static void* serve(void* unused) {
    sem_wait(&asked);
    spin(777);
    sem_post(&answered);
    return unused;
}

__attribute__((constructor)) static void start(void) {
    pthread_t thread;
    sem_init(&asked, 0, 0);
    sem_init(&answered, 0, 0);
    CHECK(pthread_create(&thread, NULL, serve, NULL) == 0);
}

int from_library(void) {
    sem_post(&asked);
    return sem_wait(&answered) == 0;
}
