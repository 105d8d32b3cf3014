// ends: SIGFPE
#include "tests/behaviours/behaviour.h"

HANDLER(on_fault) {
    abort();
}

int main(void) {
    use_alternate_stack();
    handle(SIGFPE, on_fault, SA_ONSTACK | SA_NODEFER);
    __asm__ volatile("xor %%ecx, %%ecx; div %%ecx" : : : "rax", "rcx", "rdx");
    return 0;
}
