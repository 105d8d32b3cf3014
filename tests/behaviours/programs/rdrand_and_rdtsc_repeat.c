// tracers: translated
// native: the processor answers both itself
// output: repeats
#include <x86intrin.h>

#include "tests/behaviours/behaviour.h"

int main(void) {
    uint64_t value = 0;
    if (__builtin_cpu_supports("rdrnd")) __asm__ volatile("rdrand %0" : "=r"(value) : : "cc");
    usleep(1000);
    printf("%lx %llu\n", value, __rdtsc());
    return 0;
}
