// native: the program may have GS there, as a hardware test shows
// tracers: translated
// ends: refused
#include <asm/prctl.h>
#include <sys/syscall.h>

#include "tests/behaviours/behaviour.h"

int main(void) {
    static char block[64];
    return (int)syscall(SYS_arch_prctl, ARCH_SET_GS, block);
}
