// tracers: translated
// output: repeats
#include <sys/auxv.h>
#include <sys/random.h>
#include <x86intrin.h>

#include "tests/behaviours/behaviour.h"

int main(void) {
    uint64_t values[4] = {0};
    CHECK(getrandom(&values[0], 8, 0) == 8 &&
          read(open("/dev/urandom", O_RDONLY), &values[1], 8) == 8);
    memcpy(&values[2], (void*)getauxval(AT_RANDOM), 8);
    if (__builtin_cpu_supports("rdrnd")) __asm__ volatile("rdrand %0" : "=r"(values[3]) : : "cc");
    CHECK(values[0] != values[1]);
    usleep(1000);
    for (int i = 0; i < 4; ++i) printf("%lx ", values[i]);
    printf("%ld %ld %ld %llu\n", time(NULL), nanoseconds(CLOCK_MONOTONIC), clock(), __rdtsc());
    return 0;
}
