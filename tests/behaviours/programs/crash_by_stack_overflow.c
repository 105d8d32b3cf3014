// ends: stack overflow
#include "tests/behaviours/behaviour.h"

static volatile long limit = -1;

__attribute__((noinline)) static long descend(long depth) {
    volatile char frame[1000];
    frame[0] = 1;
    return depth == limit ? 0 : descend(depth + 1) + frame[0];
}

int main(void) {
    return (int)descend(0);
}
