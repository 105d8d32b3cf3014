#include "tests/behaviours/behaviour.h"

int main(void) {
    static char block[1 << 20];
    for (int i = 0; i < 1024; ++i) CHECK(write(1 + (i % 2), block, sizeof block) == sizeof block);
    return 0;
}
