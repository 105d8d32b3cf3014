// mode: snapshot
#include "tests/behaviours/behaviour.h"

int main(void) {
    const size_t gigabyte = 1 << 30;
    char* const memory = mmap(NULL, 8 * gigabyte, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(memory != MAP_FAILED);
    memory[3 * gigabyte] = 7;

    TAKE_INPUT();
    for (size_t i = 0; i < 8; ++i) {
        CHECK(memory[i * gigabyte]++ == (i == 3 ? 7 : 0));
        CHECK(memory[(i * gigabyte) + 8192]++ == 0);
    }
    return munmap(memory + gigabyte, 3 * gigabyte);
}
