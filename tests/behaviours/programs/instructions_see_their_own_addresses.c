// Neither the code cache nor the translator's segment shows in what they give.
#include "tests/behaviours/behaviour.h"

static uint32_t environment[27];

int main(void) {
    uintptr_t full = 0;
    uintptr_t low = 0;
    __asm__ volatile("1: lea 1b(%%rip), %0; lea 1b(%%eip), %1" : "=r"(full), "=r"(low));
    CHECK(low == (uint32_t)full);

    uint32_t on_stack[7];
    __asm__ volatile("lea 1f(%%rip), %0; 1: fld1; fnstenv %1; fnsave %2"
                     : "=&r"(full), "=m"(on_stack), "=m"(environment));
    CHECK(on_stack[3] == (uint32_t)full);
    // On some CPUs the first store clears the pointer. No branch may depend on that.
    CHECK((uint64_t)(environment[3] ^ (uint32_t)full) * environment[3] == 0);

    uintptr_t base = 1;
    __asm__ volatile("rdgsbase %0" : "+r"(base));
    CHECK(base == 0);
    return 0;
}
