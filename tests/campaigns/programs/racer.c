// Races, by what its input starts with: `R` is a check and a use of a pointer that another thread
// clears, and `D` takes two locks in both orders. Linux all but never shows either.
#include <pthread.h>

#include "tests/behaviours/behaviour.h"

static char input[64];
static int value;
static int* volatile shared = &value;
static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

static void lock_both(int first) {
    pthread_mutex_lock(&locks[first]);
    spin(20);
    pthread_mutex_lock(&locks[!first]);
    pthread_mutex_unlock(&locks[!first]);
    pthread_mutex_unlock(&locks[first]);
}

static void* other_thread(void* none) {
    if (input[0] == 'R') shared = NULL;
    if (input[0] == 'D') lock_both(1);
    return none;
}

int main(void) {
    CHECK(read(STDIN_FILENO, input, sizeof input) >= 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, other_thread, NULL) == 0);
    if (input[0] == 'D') lock_both(0);
    if (shared != NULL) {
        spin(20);
        *shared = 1;
    }
    return pthread_join(thread, NULL);
}
