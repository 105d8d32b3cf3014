// build: -no-pie -fno-pie
// Old programs keep heap pointers in 32 bits.
#include "tests/behaviours/behaviour.h"

int main(void) {
    char* start = sbrk(1 << 20);
    CHECK((uintptr_t)start >> 32 == 0);
    start[(1 << 20) - 1] = 1;
    CHECK(sbrk(-(1 << 20)) == start + (1 << 20) && sbrk(1 << 20) == start);
    return start[(1 << 20) - 1];
}
