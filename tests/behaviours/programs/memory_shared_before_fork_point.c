// library: early_shared_memory
// mode: exec
#include "tests/behaviours/behaviour.h"

int from_library(void);

int main(void) {
    return from_library() ? 0 : 1;
}
