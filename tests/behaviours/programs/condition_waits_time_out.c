// mode: snapshot
// Waits that began before the snapshot end at their deadlines in each run, or when they are woken.
#include "tests/behaviours/behaviour.h"

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int is_ready;

static void* wait_in_vain(void* argument) {
    const clockid_t clock = (clockid_t)(intptr_t)argument;
    const struct timespec due = in_milliseconds(clock, 20);
    int error = pthread_mutex_lock(&lock);
    while (error == 0) error = pthread_cond_clockwait(&never, &lock, clock, &due);
    CHECK(error == ETIMEDOUT && has_passed(clock, due) && pthread_mutex_unlock(&lock) == 0);
    return NULL;
}

static void* wait_until_ready(void* unused) {
    const struct timespec due = in_milliseconds(CLOCK_REALTIME, 3600000);
    CHECK(pthread_mutex_lock(&lock) == 0);
    while (!is_ready) CHECK(pthread_cond_timedwait(&changed, &lock, &due) == 0);
    CHECK(!has_passed(CLOCK_REALTIME, due) && pthread_mutex_unlock(&lock) == 0);
    return unused;
}

int main(void) {
    const pthread_t by_date = start_thread(wait_in_vain, CLOCK_REALTIME);
    const pthread_t by_uptime = start_thread(wait_in_vain, CLOCK_MONOTONIC);
    const pthread_t patient = start_thread(wait_until_ready, 0);
    let_others_run();

    TAKE_INPUT();
    wait_in_vain((void*)CLOCK_MONOTONIC);
    result_of(by_date);
    result_of(by_uptime);
    const struct timespec soon = in_milliseconds(CLOCK_REALTIME, 5);
    CHECK(pthread_timedjoin_np(patient, NULL, &soon) == ETIMEDOUT);

    const struct timespec past = {1, 0};
    CHECK(pthread_mutex_lock(&lock) == 0 && !is_ready);
    CHECK(pthread_cond_timedwait(&never, &lock, &past) == ETIMEDOUT);
    is_ready = 1;
    CHECK(pthread_cond_signal(&changed) == 0 && pthread_mutex_unlock(&lock) == 0);
    return (int)result_of(patient);
}
