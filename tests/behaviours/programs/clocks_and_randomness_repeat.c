// tracers: translated
// output: repeats
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/uio.h>
#include <x86intrin.h>

#include "tests/behaviours/behaviour.h"

int main(void) {
    uint64_t values[6] = {0};
    const struct iovec part = {&values[4], 8};
    const int device = open("/dev/urandom", O_RDONLY);
    CHECK(getrandom(&values[0], 8, 0) == 8 && read(device, &values[1], 8) == 8);
    CHECK(readv(device, &part, 1) == 8 && pread(device, &values[5], 8, 0) == 8);
    memcpy(&values[2], (void*)getauxval(AT_RANDOM), 8);
    if (__builtin_cpu_supports("rdrnd")) __asm__ volatile("rdrand %0" : "=r"(values[3]) : : "cc");
    CHECK(values[0] != values[1]);
    usleep(1000);
    for (int i = 0; i < 6; ++i) printf("%lx ", values[i]);
    printf("%ld %ld %ld %llu\n", time(NULL), nanoseconds(CLOCK_MONOTONIC), clock(), __rdtsc());
    return 0;
}
