// ends: SIGSEGV
#include "tests/behaviours/behaviour.h"

HANDLER(on_fault) {
    fputs("internal error\n", stderr);
    exit(1);
}

int main(void) {
    handle(SIGSEGV, on_fault, 0);
    write_to_null();
    return 0;
}
