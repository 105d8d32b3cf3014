#include "case.h"

CASE(read_one_byte) {
    return keep(letters(10)[-1]);
}

CASE(write_an_element) {
    int* numbers = (int*)block(64);
    numbers[HIDE(-1)] = 1;
    return keep((long)numbers);
}

CASE(trim_a_blank_line) {
    char* line = HIDE(strdup(HIDE("   ")));
    char* last = line + strlen(line) - 1;
    while (*last == ' ') --last;
    return keep((long)last);
}

CASE(memcpy_reads) {
    return keep((long)memcpy(block(8), letters(8) - 2, HIDE(8)));
}
