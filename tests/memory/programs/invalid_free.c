#include "case.h"

CASE(inside_a_block) {
    free(HIDE(letters(64) + 16));
    return 0;
}

CASE(on_the_stack) {
    char text[32] = "";
    free(HIDE(text));
    return 0;
}

CASE(a_global) {
    static char text[32];
    free(HIDE(text));
    return 0;
}
