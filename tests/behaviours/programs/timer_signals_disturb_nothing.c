// stepping: slow
// edges: vary
// counts: 400000
// Signals arrive at any instruction, also inside what the translator adds.
#include <sys/time.h>
#include <ucontext.h>

#include "tests/behaviours/behaviour.h"

extern const char __executable_start[];
extern const char etext[];
static volatile int ticks;
static volatile int working;

HANDLER(on_tick) {
    const char* pc = (const char*)((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP];
    CHECK(!working || (pc >= __executable_start && pc < etext));
    __asm__ volatile("xorps %%xmm0, %%xmm0" : : : "xmm0");
    ++ticks;
}

static double grow(double value) {
    return value + 1;
}
static double (*volatile step)(double) = grow;

int main(void) {
    const struct itimerval often = {{0, 300}, {0, 300}};
    handle(SIGALRM, on_tick, 0);
    CHECK(setitimer(ITIMER_REAL, &often, NULL) == 0);
    working = 1;
    double value = 0;
    for (int i = 0; i < 300000; ++i) value = step(value);
    spin(400000);
    while (ticks < 20) {
    }
    working = 0;
    return value == 300000 ? 0 : 1;
}
