// stepping: slow
// edges: vary
#include <sys/resource.h>

#include "tests/behaviours/behaviour.h"

int main(void) {
    TAKE_INPUT();
    const pid_t child = fork();
    if (child == 0) {
        while (nanoseconds(CLOCK_PROCESS_CPUTIME_ID) < 5000000) {
        }
        return 0;
    }
    struct rusage usage;
    CHECK(wait4(child, NULL, 0, &usage) == child);
    CHECK(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec >= 4900);
    return 0;
}
