#include "tests/behaviours/code.h"

int main(void) {
    const int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
    unsigned char* code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, anonymous, -1, 0);
    unsigned char* place = mmap(NULL, 8192, PROT_NONE, anonymous, -1, 0);
    write_function(code, 7);
    CHECK(call(code) == 7);
    CHECK(mremap(code, 4096, 8192, MREMAP_MAYMOVE | MREMAP_FIXED, place) == place);
    write_function(place + 4096, 8);
    CHECK(call(place) == 7 && call(place + 4096) == 8);
    return 0;
}
