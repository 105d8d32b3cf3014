// counts: 777
#include <ucontext.h>

#include "tests/behaviours/behaviour.h"

static ucontext_t home;
static ucontext_t away;

static void visit(void) {
    for (int i = 0; i < 7; ++i) {
        spin(111);
        swapcontext(&away, &home);
    }
}

int main(void) {
    static char stack[1 << 16];
    getcontext(&away);
    away.uc_stack = (stack_t){stack, 0, sizeof stack};
    away.uc_link = &home;
    makecontext(&away, visit, 0);
    for (volatile int i = 0; i < 8; ++i) swapcontext(&home, &away);
    return 0;
}
