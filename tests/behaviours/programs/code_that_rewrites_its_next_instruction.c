#include "tests/behaviours/behaviour.h"

int main(void) {
    extern char patched[];
    char* page = patched - ((uintptr_t)patched % 4096);
    CHECK(mprotect(page, 4096, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    int sum = 0;
    __asm__ volatile(
        "mov $10, %%ecx\n"
        "1: movb %%cl, patched+2(%%rip)\n"
        "patched: addl $0, %%edx\n"
        "loop 1b"
        : "+d"(sum)
        :
        : "rcx", "memory");
    return sum == 55 ? 0 : 1;
}
