// ends: timeout
// mode: snapshot
#include "tests/behaviours/behaviour.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void* take_lock(void* unused) {
    pthread_mutex_lock(&lock);
    return unused;
}

int main(void) {
    pthread_mutex_lock(&lock);
    const pthread_t waiter = start_thread(take_lock, 0);
    TAKE_INPUT();
    return (int)result_of(waiter);
}
