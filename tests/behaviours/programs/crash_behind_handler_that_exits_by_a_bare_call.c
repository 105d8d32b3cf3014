// ends: SIGSEGV
#include <sys/syscall.h>

#include "tests/behaviours/behaviour.h"

HANDLER(on_fault) {
    __asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(3) : "rcx", "r11");
}

int main(void) {
    handle(SIGSEGV, on_fault, 0);
    write_to_null();
    return 0;
}
