// From `work` on, every register and all of `memory` are the same in any run, whatever its stack
// and environment are. It ends in a crash.
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

struct {
    char stack[1024];
    char text[128];
    uint64_t sums[16];
    double mean;
} memory;

static volatile size_t length = 40;

__attribute__((noinline)) static uint64_t mix(uint64_t value, unsigned depth) {
    switch (value % 5) {
        case 0: value = value << 7 | value >> 57; break;
        case 1: value /= depth + 3; break;
        case 2: value += strlen(memory.text + (value & 15)); break;
        case 3: memmove(memory.text + (value & 31), memory.text + 3, length); break;
        default: memory.mean = (memory.mean + (double)(value & 0xffff)) / 2;
    }
    return depth == 0 ? value
                      : mix((value * 0x9e3779b97f4a7c15) + 1, depth - 1) ^ memory.sums[value & 15];
}

void work(void) {
    for (unsigned i = 0; i < 100; ++i) memory.sums[i & 15] += mix(i, i & 3);
    __builtin_trap();
}

static void begin(void) {
    __asm__ volatile(
        ".irp r, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n"
        "xor %\\r, %\\r\n"
        ".endr\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "pxor %xmm\\n, %xmm\\n\n"
        ".endr\n"
        "jmp work");
}

int main(void) {
    static ucontext_t context;
    strcpy(memory.text, "The quick brown fox jumps over the lazy dog, and then over another one.");
    getcontext(&context);
    context.uc_stack = (stack_t){memory.stack, 0, sizeof memory.stack};
    makecontext(&context, begin, 0);
    return setcontext(&context);
}
