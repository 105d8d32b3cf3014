#include "tests/behaviours/behaviour.h"

static volatile int handled;

HANDLER(on_signal) {
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_ONSTACK);
    CHECK((size_t)((char*)&stack - (char*)stack.ss_sp) < stack.ss_size);
    if (++handled == 1) raise(SIGUSR2);
}

int main(void) {
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE);
    use_alternate_stack();
    handle(SIGUSR1, on_signal, SA_ONSTACK);
    handle(SIGUSR2, on_signal, SA_ONSTACK);
    raise(SIGUSR1);
    return handled == 2 ? 0 : 1;
}
