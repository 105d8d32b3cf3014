// Names a function that no library has, and never calls it.
#include "tests/behaviours/behaviour.h"

extern int missing_function(void);

int never_called(void) {
    return missing_function();
}

int from_library(void) {
    return 1;
}
