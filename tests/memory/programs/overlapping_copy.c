#include "case.h"

CASE(strcpy_within) {
    char* text = HIDE(strdup(HIDE("a long enough text")));
    return keep((long)strcpy(text, HIDE(text + 2)));
}
