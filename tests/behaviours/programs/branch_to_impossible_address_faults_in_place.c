// The CPU takes no branch to an address that is not canonical, so the stack is as it was.
#include "tests/behaviours/code.h"

#define BRANCHES(prefix)                                                              \
    prefix "jump: mov %rsp, %rdx; test %rdi, %rdi; jz 1f; jmp *%rdi; 1: ret;" prefix  \
           "call: mov %rsp, %rdx; test %rdi, %rdi; jz 1f; call *%rdi; 1: ret;" prefix \
           "return: push %rdi; mov %rsp, %rdx; nop; nop; nop; nop; ret $16"
__asm__(".text;" BRANCHES("own_"));
TEMPLATE(generated, BRANCHES("generated_"));
extern const unsigned char own_jump[], own_call[], own_return[];

int main(void) {
    CHECK(holds_input(0));
    unsigned char* page = map_pages(1, kAnyAccess);
    COPY_TEMPLATE(page, generated);
    const unsigned char* const functions[] = {own_jump, own_call, own_return};
    for (int i = 0; i < 6; ++i) {
        const unsigned char* function = functions[i % 3];
        if (i >= 3) function = page + ((uintptr_t)function - (uintptr_t)own_jump);
        const struct Fault fault = fault_of(function, 0x4141414141414141);
        CHECK(fault.signal == SIGSEGV && fault.code == SI_KERNEL);
        CHECK(fault.pc == function + 8 && fault.sp == fault.rdx);
    }
    return 0;
}
