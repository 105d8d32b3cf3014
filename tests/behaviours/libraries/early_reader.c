// A constructor reads the input.
#include "tests/behaviours/behaviour.h"

static int was_input;

__attribute__((constructor)) static void start(void) {
    was_input = holds_input(STDIN_FILENO);
}

int from_library(void) {
    return was_input;
}
