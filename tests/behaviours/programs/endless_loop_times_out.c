// stepping: slow
// ends: timeout
#include "tests/behaviours/behaviour.h"

int main(void) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    fork();
    for (;;) spin(1000);
}
