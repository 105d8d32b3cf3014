// A constructor makes a folder that each run then needs.
#include "tests/behaviours/behaviour.h"

__attribute__((constructor)) static void start(void) {
    CHECK(mkdir("cache", 0700) == 0);
}

int from_library(void) {
    return access("cache", W_OK) == 0;
}
