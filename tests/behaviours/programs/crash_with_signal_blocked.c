// ends: SIGSEGV
#include "tests/behaviours/behaviour.h"

HANDLER(never_runs) {}

int main(void) {
    sigset_t all;
    sigfillset(&all);
    handle(SIGSEGV, never_runs, 0);
    sigprocmask(SIG_SETMASK, &all, NULL);
    write_to_null();
    return 0;
}
