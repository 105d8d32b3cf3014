// ends: SIGSEGV
#include "tests/behaviours/behaviour.h"

HANDLER(on_fault) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    kill(getpid(), SIGKILL);
}

int main(void) {
    handle(SIGSEGV, on_fault, 0);
    write_to_null();
    return 0;
}
