// ends: SIGSEGV
#include "tests/behaviours/behaviour.h"

static unsigned char not_code[] = {0xc3};

int main(void) {
    void (*volatile function)(void) = (void (*)(void))not_code;
    function();
    return 0;
}
