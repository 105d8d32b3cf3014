#include <sched.h>
#include <sys/auxv.h>
#include <sys/time.h>

#include "tests/behaviours/behaviour.h"

int main(void) {
    struct timespec resolution;
    struct timeval day;
    CHECK(memcmp((void*)getauxval(AT_SYSINFO_EHDR), "\177ELF", 4) == 0);
    CHECK(clock_getres(CLOCK_MONOTONIC, &resolution) == 0 && sched_getcpu() >= 0);
    const int64_t before = nanoseconds(CLOCK_MONOTONIC);
    CHECK(gettimeofday(&day, NULL) == 0 && labs(day.tv_sec - time(NULL)) <= 1);
    return nanoseconds(CLOCK_MONOTONIC) >= before ? 0 : 1;
}
