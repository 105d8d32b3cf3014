// A handler sees the program's own pc and registers, and may change them.
#include <ucontext.h>

#include "tests/behaviours/behaviour.h"

extern const char faulting_call[];
extern const char after_call[];
extern const char illegal[];
extern const char after_trap[];

HANDLER(on_fault) {
    greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
    if (signal == SIGSEGV) {
        CHECK(registers[REG_RIP] == (greg_t)faulting_call && info->si_addr == (void*)8);
        CHECK(registers[REG_R11] == 11 && registers[REG_RCX] == 12);
        registers[REG_RIP] = (greg_t)after_call;
        registers[REG_RAX] = 42;
    } else if (signal == SIGILL) {
        CHECK(info->si_addr == illegal);
        registers[REG_RIP] += 2;
    } else {
        CHECK(registers[REG_RIP] == (greg_t)after_trap);
    }
}

int main(void) {
    handle(SIGSEGV, on_fault, 0);
    handle(SIGILL, on_fault, 0);
    handle(SIGTRAP, on_fault, 0);
    long result = 8;
    __asm__ volatile(
        "mov $11, %%r11; mov $12, %%rcx\n"
        "faulting_call: call *(%%rax)\n"
        "after_call:\n"
        "illegal: ud2; int3\n"
        "after_trap:"
        : "+a"(result)
        :
        : "rcx", "r11", "memory");
    return result == 42 ? 0 : 1;
}
