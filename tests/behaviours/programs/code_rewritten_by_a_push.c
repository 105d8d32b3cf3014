// The stack pointer comes into the code in the same block as the push, or in an earlier one.
#include "tests/behaviours/code.h"

#define PUSH_OVER_MOVE "push %rdi; mov %rdx, %rsp; mov $1, %eax; nop; nop; nop; 1: ret"
TEMPLATE(at_once, "mov %rsp, %rdx; lea 1f(%rip), %rsp;" PUSH_OVER_MOVE);
TEMPLATE(after_jump,
         "mov %rsp, %rdx; lea 1f(%rip), %rsp; jmp 2f; 2: push %rdi;"
         "mov $1, %eax; nop; nop; nop; 1: mov %rdx, %rsp; ret");

int main(void) {
    CHECK(holds_input(0));
    unsigned char* page = map_pages(1, kAnyAccess);
    for (long value = 2; value < 5; ++value) {
        const long move_and_nops = (long)0x90909000000000b8 | value << 8;
        COPY_TEMPLATE(page, at_once);
        COPY_TEMPLATE(page + 64, after_jump);
        CHECK(call_with(page, move_and_nops) == value);
        CHECK(call_with(page + 64, move_and_nops) == value);
    }
    return 0;
}
