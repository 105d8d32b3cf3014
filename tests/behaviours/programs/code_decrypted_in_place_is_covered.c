// The file does not hold the branches that run, so a trace cannot be decoded with it.
// counts: 104
#include "tests/behaviours/code.h"

TEMPLATE(plain_text, ".fill 32, 1, 0x90; 1: dec %rdi; jns 1b; mov $7, %eax; ret");

extern unsigned char secret[];
__asm__(".pushsection .text; .balign 4096; secret: .fill 4096, 1, 0xc3; .popsection");

int main(void) {
    protect_page(secret, kReadWrite);
    COPY_TEMPLATE(secret, plain_text);
    protect_page(secret, kReadExecute);
    CHECK(call_with(secret, 104) == 7);
    return 0;
}
