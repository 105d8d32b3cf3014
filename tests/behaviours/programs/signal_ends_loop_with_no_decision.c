// A loop of one jump never asks the runtime for anything.
#include <setjmp.h>

#include "tests/behaviours/behaviour.h"

static sigjmp_buf way_out;

HANDLER(on_alarm) {
    siglongjmp(way_out, 1);
}

int main(void) {
    handle(SIGALRM, on_alarm, 0);
    if (sigsetjmp(way_out, 1) != 0) return 0;
    ualarm(20000, 0);
    for (;;) {
    }
}
