// A constructor maps memory that forks would share.
#include "tests/behaviours/behaviour.h"

static int* uses;

__attribute__((constructor)) static void start(void) {
    uses = mmap(NULL, sizeof *uses, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

int from_library(void) {
    return ++*uses == 1;
}
