// ends: stack overflow
// The handler has no stack to run on.
#include "tests/behaviours/behaviour.h"

HANDLER(never_runs) {}

int main(void) {
    handle(SIGSEGV, never_runs, 0);
    __asm__ volatile("1: sub $256, %rsp; push %rax; test %rsp, %rsp; jnz 1b");
    return 0;
}
