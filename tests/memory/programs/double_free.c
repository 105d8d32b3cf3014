#include "case.h"

CASE(at_once) {
    free(freed(24));
    return 0;
}

CASE(after_others) {
    char* text = freed(24);
    for (int i = 0; i < 100; ++i) keep((long)letters(24));
    free(text);
    return 0;
}

CASE(by_realloc) {
    return keep((long)realloc(freed(24), 48));
}
