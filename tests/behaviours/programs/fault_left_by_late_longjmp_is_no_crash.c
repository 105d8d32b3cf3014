// The handler is long, and it jumps to a frame that is only a few bytes above the fault's.
#include <setjmp.h>

#include "tests/behaviours/behaviour.h"

static sigjmp_buf way_out;

HANDLER(on_fault) {
    spin(1000000);
    siglongjmp(way_out, 1);
}

__attribute__((noinline)) static void exit_from_below(void) {
    char room[1 << 20];
    __asm__ volatile("" : : "r"(room) : "memory");
    _exit(0);
}

int main(void) {
    handle(SIGSEGV, on_fault, 0);
    if (sigsetjmp(way_out, 0) == 0) write_to_null();
    exit_from_below();
}
