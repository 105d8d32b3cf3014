// A fork shares it with the server, and no run could write it when the snapshot was taken.
#include "tests/behaviours/behaviour.h"

int main(void) {
    char* const shared = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *shared = 5;
    CHECK(mprotect(shared, 1, PROT_READ) == 0);

    TAKE_INPUT();
    CHECK(mprotect(shared, 1, PROT_READ | PROT_WRITE) == 0 && (*shared)++ == 5);
    return 0;
}
