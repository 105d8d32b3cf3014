// build: -Wl,-z,execstack
// mode: snapshot
#include "tests/behaviours/behaviour.h"

int main(void) {
    volatile unsigned char code[] = {0x31, 0xc0, 0xc3};  // xor %eax, %eax; ret
    int (*volatile function)(void) = (int (*)(void))code;
    const int result = function();
    return result + code[0] - 0x31;
}
