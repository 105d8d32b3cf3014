// ends: SIGSEGV
#include "tests/behaviours/behaviour.h"

static volatile long address = 0;

int main(void) {
    ((void (*)(void))address)();
    return 0;
}
