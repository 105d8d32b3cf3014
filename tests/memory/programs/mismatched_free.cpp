#include "case.h"

CASE(array_by_delete) {
    delete HIDE(new int[HIDE(4)]);
    return 0;
}

CASE(new_by_free) {
    free(HIDE(new int));
    return 0;
}

CASE(malloc_by_delete) {
    delete block(1);
    return 0;
}
