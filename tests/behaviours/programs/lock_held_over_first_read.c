// mode: snapshot
#include "tests/behaviours/behaviour.h"

int main(void) {
    pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    cpu_set_t cores;
    CHECK(pthread_mutex_lock(&lock) == 0);
    CHECK(pthread_getaffinity_np(pthread_self(), sizeof cores, &cores) == 0);
    CHECK(holds_input(STDIN_FILENO));
    CHECK(pthread_mutex_trylock(&lock) == 0 && pthread_mutex_unlock(&lock) == 0);
    CHECK(pthread_getaffinity_np(pthread_self(), sizeof cores, &cores) == 0);
    return pthread_mutex_unlock(&lock);
}
