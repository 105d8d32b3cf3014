// ends: SIGSYS
// mode: snapshot
// No handler can catch it.
#include "tests/behaviours/seccomp_filter.h"

HANDLER(carry_on) {
    _exit(1);
}

int main(void) {
    handle(SIGSYS, carry_on, 0);
    filter_call(SYS_getppid, SECCOMP_RET_KILL_PROCESS, 0);
    TAKE_INPUT();
    syscall(SYS_getppid);
    return 0;
}
