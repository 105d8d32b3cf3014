// mode: snapshot
// Each thread is in another kind of wait at the snapshot, and is unwound from there.
#include <poll.h>
#include <semaphore.h>

#include "tests/behaviours/behaviour.h"

enum { kRead, kPoll, kSleep, kPause, kSemaphore, kWaits };

static int quiet[2];
static sem_t never;
static int cleaned;

static void clean_up(void* wait) {
    __atomic_or_fetch(&cleaned, 1 << (intptr_t)wait, __ATOMIC_SEQ_CST);
}

static void block(intptr_t wait) {
    struct pollfd watched = {quiet[0], POLLIN, 0};
    switch (wait) {
        case kRead: gives(quiet[0], ""); break;
        case kPoll: poll(&watched, 1, -1); break;
        case kSleep: sleep(3600); break;
        case kPause: pause(); break;
        default: sem_wait(&never);
    }
}

static void* wait_for_ever(void* wait) {
    pthread_cleanup_push(clean_up, wait);
    block((intptr_t)wait);
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void) {
    pthread_t threads[kWaits];
    CHECK(pipe(quiet) == 0 && sem_init(&never, 0, 0) == 0);
    for (int i = 0; i < kWaits; ++i) threads[i] = start_thread(wait_for_ever, i);
    let_others_run();

    TAKE_INPUT();
    for (int i = 0; i < kWaits; ++i) {
        CHECK(cleaned == (1 << i) - 1 && pthread_cancel(threads[i]) == 0);
        CHECK(result_of(threads[i]) == (intptr_t)PTHREAD_CANCELED);
    }
    // The cancelled reader takes nothing.
    CHECK(takes(quiet[1], "kept") && gives(quiet[0], "kept") && cleaned == (1 << kWaits) - 1);
    return 0;
}
