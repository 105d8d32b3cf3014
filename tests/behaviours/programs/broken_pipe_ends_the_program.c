// ends: 141
#include "tests/behaviours/behaviour.h"

int main(void) {
    int ends[2];
    CHECK(pipe(ends) == 0 && close(ends[0]) == 0);
    return (int)write(ends[1], "x", 1);
}
