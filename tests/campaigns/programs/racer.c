// Races, by what its input starts with: `R` is a check and a use of a pointer that another thread
// clears, and `D` takes two locks in both orders. By its argument: `L` is like `R` after a long
// loop, and `F` relies on going on first when it has made a thread. Linux all but never shows any
// of them.
#include <pthread.h>

#include "tests/behaviours/behaviour.h"

static char input[64];
static char variant;
static int value;
static int* volatile shared = &value;
static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

static void lock_both(int first) {
    pthread_mutex_lock(&locks[first]);
    pthread_mutex_lock(&locks[!first]);
    pthread_mutex_unlock(&locks[!first]);
    pthread_mutex_unlock(&locks[first]);
}

static void* other_thread(void* none) {
    if (variant == 'L') usleep(200);
    if (input[0] == 'R' || variant == 'L') shared = NULL;
    if (variant == 'F') *shared = 2;
    if (input[0] == 'D') lock_both(1);
    return none;
}

int main(int count, char** arguments) {
    if (count > 1) variant = *arguments[1];
    CHECK(read(STDIN_FILENO, input, sizeof input) >= 0);
    pthread_t thread;
    if (variant == 'F') shared = NULL;
    CHECK(pthread_create(&thread, NULL, other_thread, NULL) == 0);
    if (variant == 'F') shared = &value;
    if (variant == 'L') spin(3000);
    if (input[0] == 'D') lock_both(0);
    if (shared != NULL) {
        if (variant != 'L') spin(20);
        *shared = 1;
    }
    return pthread_join(thread, NULL);
}
