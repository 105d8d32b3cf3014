// tracers: translated
// output: repeats
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/uio.h>

#include "tests/behaviours/behaviour.h"

int main(void) {
    uint64_t values[5] = {0};
    const struct iovec part = {&values[3], 8};
    const int device = open("/dev/urandom", O_RDONLY);
    CHECK(getrandom(&values[0], 8, 0) == 8 && read(device, &values[1], 8) == 8);
    CHECK(readv(device, &part, 1) == 8 && pread(device, &values[4], 8, 0) == 8);
    memcpy(&values[2], (void*)getauxval(AT_RANDOM), 8);
    CHECK(values[0] != values[1]);
    usleep(1000);
    for (int i = 0; i < 5; ++i) printf("%lx ", values[i]);
    printf("%ld %ld %ld\n", time(NULL), nanoseconds(CLOCK_MONOTONIC), clock());
    return 0;
}
