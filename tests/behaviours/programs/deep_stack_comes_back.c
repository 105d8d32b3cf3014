// mode: snapshot
// The snapshot is taken a mebibyte down the stack, and each run goes three further.
#include "tests/behaviours/behaviour.h"

enum { kFrame = 16 << 10, kFramesAbove = 64, kFramesBelow = 192 };

static __attribute__((noinline)) void descend(int depth) {
    volatile char frame[kFrame];
    volatile char* const middle = frame + (kFrame / 2);
    __asm__ volatile("" : "=m"(frame));
    // Nothing has been this deep, unless it was the last run.
    if (depth > kFramesAbove + 8) CHECK(*middle == 0);
    *middle = (char)(depth | 1);
    if (depth == kFramesAbove) TAKE_INPUT();
    if (depth < kFramesAbove + kFramesBelow) descend(depth + 1);
    CHECK(*middle == (char)(depth | 1));
    *middle = 2;
}

int main(void) {
    descend(0);
    return 0;
}
