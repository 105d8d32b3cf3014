// The signal stays blocked, and the program later exits from deeper in the stack than its handler
// was.
#include <setjmp.h>

#include "tests/behaviours/behaviour.h"

static sigjmp_buf way_out;

HANDLER(on_fault) {
    siglongjmp(way_out, 1);
}

__attribute__((noinline)) static void exit_from_below(void) {
    char room[32768];
    __asm__ volatile("" : : "r"(room) : "memory");
    exit(0);
}

int main(void) {
    handle(SIGSEGV, on_fault, 0);
    if (sigsetjmp(way_out, 0) == 0) write_to_null();
    exit_from_below();
}
