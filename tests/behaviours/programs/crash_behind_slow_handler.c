// ends: SIGSEGV
// The handler runs for longer than it is single-stepped.
#include "tests/behaviours/behaviour.h"

HANDLER(on_fault) {
    spin(100000);
    _exit(1);
}

int main(void) {
    handle(SIGSEGV, on_fault, 0);
    write_to_null();
    return 0;
}
