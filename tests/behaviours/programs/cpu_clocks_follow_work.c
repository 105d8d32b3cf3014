// native: no branch is counted there, so work moves a clock only when a timer preempts it
// mode: snapshot
// They grow with a thread's own work, and neither with sleep nor with another thread's work.
#include <semaphore.h>
#include <sys/resource.h>

#include "tests/behaviours/behaviour.h"

// No processor takes ten branches in a nanosecond.
enum { kBranches = 200000, kLeastWork = kBranches / 10, kSleep = 60000000 };

static sem_t may_work, has_worked;

static void* work(void* unused) {
    for (;;) {
        CHECK(sem_wait(&may_work) == 0);
        const int64_t before = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
        spin(kBranches);
        CHECK(nanoseconds(CLOCK_THREAD_CPUTIME_ID) - before >= kLeastWork);
        CHECK(sem_post(&has_worked) == 0);
    }
    return unused;
}

static int64_t reported_usage(void) {
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    return ((usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000L) +
           ((usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000L);
}

static void* stay_idle(void* unused) {
    for (;;) pause();
    return unused;
}

int main(void) {
    clockid_t of_worker = 0;
    clockid_t of_idler = 0;
    sem_init(&may_work, 0, 0);
    sem_init(&has_worked, 0, 0);
    CHECK(pthread_getcpuclockid(start_thread(work, 0), &of_worker) == 0);
    CHECK(pthread_getcpuclockid(start_thread(stay_idle, 0), &of_idler) == 0);
    const int64_t at_start = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);

    TAKE_INPUT();
    const int64_t before = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    const int64_t usage = reported_usage();
    CHECK(before >= at_start && usleep(kSleep / 1000) == 0);
    const int64_t rested = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    CHECK(rested - before < kSleep / 2 && reported_usage() - usage < kSleep / 2);

    const int64_t worker = nanoseconds(of_worker);
    const int64_t idler = nanoseconds(of_idler);
    CHECK(sem_post(&may_work) == 0 && sem_wait(&has_worked) == 0);
    const int64_t worked = nanoseconds(of_worker) - worker;
    CHECK(worked >= kLeastWork && nanoseconds(of_idler) - idler < worked / 2);
    CHECK(nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - rested >= kLeastWork);
    CHECK(reported_usage() - usage >= kLeastWork && clock() >= rested / 1000);
    return 0;
}
