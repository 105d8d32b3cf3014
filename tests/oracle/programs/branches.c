// Every kind of branch and of addressing that the translator treats in a way of its own. It needs
// no C library, whose code depends on the CPU, so that static builds can be compared with QEMU too.
#include <stddef.h>

static unsigned char input[256];
static long (*volatile pointer)(long);

#define TARGET(n)                        \
    static long target_##n(long value) { \
        return (value * (n)) + 1;        \
    }
TARGET(2)
TARGET(3)
TARGET(5)
TARGET(7)
TARGET(11)
TARGET(13)

// Code, not a table: a static position-independent program would have to relocate that itself.
__attribute__((noinline)) static void choose(unsigned letter) {
    switch (letter % 8) {
        case 0: pointer = target_2; break;
        case 1: pointer = target_3; break;
        case 2: pointer = target_5; break;
        case 3: pointer = target_7; break;
        case 4: pointer = target_11; break;
        case 5: pointer = target_13; break;
        default: break;
    }
}

__attribute__((noinline)) static long fibonacci(long n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

/// Flags that live across edges, a return and an indirect jump; short-only branches; the red zone.
static long awkward(long value) {
    long result = 0;
    __asm__ volatile(
        "lea -128(%%rsp), %%rsp\n"
        "cmp $77, %[value]; je 1f; 1: jl 2f; nop; 2: setg %%al; jo 3f; 3: setp %%ah\n"
        "lea 4f(%%rip), %%rdx; cmp $99, %[value]; jmp *%%rdx; 4: jz 5f; sets %%dl; add %%dl, %%al\n"
        "5: push %%rax; call 8f; jnz 6f; inc %%rax\n"
        "6: movq $21, -16(%%rsp); mov %[value], %%rcx; and $3, %%ecx; jrcxz 9f\n"
        "7: add $3, %%rax; loop 7b; jmp 9f\n"
        "8: test $1, %[value]; ret $8\n"
        "9: add -16(%%rsp), %%rax; lea 128(%%rsp), %%rsp\n"
        "addl $5, %[word]; cmpb $0, %[word]; pushq %[word]; popq %[word]; sbb $0, %%rax"
        : "+a"(result), [word] "+m"(input[240])
        : [value] "b"(value)
        : "rcx", "rdx", "cc", "memory");
    return result;
}

static long system_call(long number, long first, void* second, long third) {
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third)
                     : "rcx", "r11", "memory");
    return number;
}

__attribute__((force_align_arg_pointer, noreturn)) void start(void) {
    const long size = system_call(0, 0, input, 200);
    unsigned long sum = 0;
    pointer = target_2;
    for (long i = 0; i < size; ++i) {
        choose(input[i]);
        sum = pointer((long)(sum % 1000)) + awkward(input[i]) + fibonacci(input[i] % 12);
        if (sum % 3 == 0) sum += (unsigned long)awkward((long)sum);
    }
    for (;;) system_call(231, (long)(sum % 251), NULL, 0);
}
