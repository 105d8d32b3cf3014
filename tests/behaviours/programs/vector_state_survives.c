// The widest registers that the CPU has, across a system call, a translation and a handler.
#include "tests/behaviours/behaviour.h"

static int wide;

HANDLER(clobber) {
    __asm__ volatile("vzeroall");
    if (wide) __asm__ volatile("vpxord %zmm31, %zmm31, %zmm31; kxorw %k7, %k7, %k7");
}

int main(void) {
    static unsigned char given[96];
    static unsigned char kept[96];
    int mask = 0x5a5a;
    for (size_t i = 0; i < sizeof given; ++i) given[i] = (unsigned char)(i + 1);
    wide = __builtin_cpu_supports("avx512f");
    handle(SIGUSR1, clobber, 0);
    const long pid = getpid();

    __asm__ volatile("vmovdqu %0, %%ymm15" : : "m"(given));
    if (wide)
        __asm__ volatile("vmovdqu64 32+%0, %%zmm31; kmovw %1, %%k7" : : "m"(given), "r"(mask));
    long call = 62;  // kill
    __asm__ volatile("syscall" : "+a"(call) : "D"(pid), "S"(SIGUSR1) : "rcx", "r11", "memory");
    __asm__ volatile("vmovdqu %%ymm15, %0" : "+m"(kept));
    if (wide) __asm__ volatile("vmovdqu64 %%zmm31, 32+%0; kmovw %%k7, %1" : "+m"(kept), "=r"(mask));
    return memcmp(given, kept, wide ? 96 : 32) == 0 && mask == 0x5a5a ? 0 : 1;
}
