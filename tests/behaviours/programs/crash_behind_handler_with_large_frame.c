// ends: SIGSEGV
#include "tests/behaviours/behaviour.h"

HANDLER(on_fault) {
    char room[1 << 20];
    __asm__ volatile("" : : "r"(room) : "memory");
    _exit(3);
}

int main(void) {
    handle(SIGSEGV, on_fault, 0);
    write_to_null();
    return 0;
}
