// On a CPU with protection keys, PROT_EXEC alone allows no read.
#include "tests/behaviours/code.h"

int main(void) {
    CHECK(holds_input(0));
    unsigned char* page = map_pages(1, kReadWrite);
    const int file = memfd_create("code", 0);
    CHECK(ftruncate(file, kPage) == 0);
    unsigned char* written = mmap(NULL, kPage, kReadWrite, MAP_SHARED, file, 0);
    unsigned char* executed = mmap(NULL, kPage, PROT_EXEC, MAP_SHARED, file, 0);
    for (int value = 1; value < 4; ++value) {
        protect_page(page, kReadWrite);
        write_function(page, value);
        protect_page(page, PROT_EXEC);
        write_function(written, -value);
        CHECK(call(page) == value && call(executed) == -value);
    }
    return 0;
}
