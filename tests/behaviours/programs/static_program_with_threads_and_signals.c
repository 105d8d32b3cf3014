// build: -static
// counts: 777
// edges: vary
#include "tests/behaviours/behaviour.h"

HANDLER(on_signal) {
    spin(777);
}

static void* work(void* unused) {
    raise(SIGUSR1);
    return unused;
}

int main(void) {
    handle(SIGUSR1, on_signal, 0);
    run_in_thread(work);
    return holds_input(STDIN_FILENO) ? 0 : 1;
}
