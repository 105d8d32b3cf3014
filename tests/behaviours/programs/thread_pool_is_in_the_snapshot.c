// mode: snapshot
// The workers have done jobs before the input, do more after it, and are then joined.
#include "tests/behaviours/behaviour.h"

enum { kWorkers = 4, kJobs = 50 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static pthread_cond_t is_idle = PTHREAD_COND_INITIALIZER;
static int given, taken, done, closing;
static long sum;
static __thread intptr_t own_jobs;

static void* work(void* unused) {
    (void)unused;
    pthread_mutex_lock(&lock);
    while (!closing) {
        if (taken == given) {
            pthread_cond_wait(&has_work, &lock);
            continue;
        }
        const int job = ++taken;
        pthread_mutex_unlock(&lock);
        spin(100);
        ++own_jobs;
        sched_yield();
        pthread_mutex_lock(&lock);
        sum += job;
        if (++done == given) pthread_cond_signal(&is_idle);
    }
    pthread_mutex_unlock(&lock);
    return (void*)own_jobs;
}

static void run_jobs(void) {
    pthread_mutex_lock(&lock);
    given += kJobs;
    pthread_cond_broadcast(&has_work);
    while (done != given) pthread_cond_wait(&is_idle, &lock);
    pthread_mutex_unlock(&lock);
    CHECK(sum == given * (given + 1) / 2);
}

int main(void) {
    pthread_t workers[kWorkers];
    for (int i = 0; i < kWorkers; ++i) workers[i] = start_thread(work, 0);
    run_jobs();

    TAKE_INPUT();
    CHECK(done == kJobs);
    run_jobs();
    pthread_mutex_lock(&lock);
    closing = 1;
    pthread_cond_broadcast(&has_work);
    pthread_mutex_unlock(&lock);
    intptr_t jobs = 0;
    for (int i = 0; i < kWorkers; ++i) jobs += result_of(workers[i]);
    CHECK(jobs == 2 * kJobs);
    return 0;
}
