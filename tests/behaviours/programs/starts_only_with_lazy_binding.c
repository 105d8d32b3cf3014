// library: unbound_symbol
// build: -Wl,--allow-shlib-undefined
#include "tests/behaviours/behaviour.h"

int from_library(void);

int main(void) {
    return from_library() ? 0 : 1;
}
