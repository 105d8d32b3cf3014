// ends: SIGILL
// The parent has exited 0 by then.
#include "tests/behaviours/behaviour.h"

int main(void) {
    if (fork() != 0) return 0;
    usleep(50000);
    __builtin_trap();
}
