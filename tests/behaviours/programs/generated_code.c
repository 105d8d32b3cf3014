// Code in a writable page, in a page whose protection changes, and in a second view of shared
// memory.
#include "tests/behaviours/code.h"

int main(void) {
    const int writable = PROT_READ | PROT_WRITE;
    const int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
    const int file = memfd_create("code", 0);
    CHECK(ftruncate(file, 4096) == 0);
    unsigned char* both = mmap(NULL, 4096, writable | PROT_EXEC, anonymous, -1, 0);
    unsigned char* toggled = mmap(NULL, 4096, writable, anonymous, -1, 0);
    unsigned char* written = mmap(NULL, 4096, writable, MAP_SHARED, file, 0);
    unsigned char* executed = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
    for (int value = 0; value < 20; ++value) {
        write_function(both, value);
        write_function(written, value);
        CHECK(mprotect(toggled, 4096, writable) == 0);
        write_function(toggled, value);
        CHECK(mprotect(toggled, 4096, PROT_READ | PROT_EXEC) == 0);
        CHECK(call(both) == value && call(toggled) == value && call(executed) == value);
    }
    return 0;
}
