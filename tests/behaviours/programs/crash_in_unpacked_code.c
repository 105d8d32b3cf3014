// ends: SIGSEGV
// counts: 3
#include "tests/behaviours/code.h"

TEMPLATE(count_and_crash, "1: dec %rdi; jns 1b; call 2f; ret; 2: movl $1, 0");

int main(void) {
    unsigned char* code = lay_out_image(1);
    COPY_TEMPLATE(code, count_and_crash);
    protect_page(code, kReadExecute);
    CHECK(call_with(code, 3) == 0);
    return 0;
}
