// As packers do it: in plain memory, behind a large first segment, and in a file with no name.
// counts: 101 102 103
#include "tests/behaviours/code.h"

TEMPLATE(count_down, "1: dec %rdi; jns 1b; mov $7, %eax; ret");

static unsigned char* unpack(size_t first_pages) {
    return COPY_TEMPLATE(lay_out_image(first_pages), count_down);
}

int main(void) {
    unsigned char* sealed = unpack(1);
    protect_page(sealed, kReadExecute);
    CHECK(call_with(sealed, 101) == 7);

    unsigned char* writable = unpack(100);
    protect_page(writable, kAnyAccess);
    CHECK(call_with(writable, 102) == 7);

    unsigned char* in_file = unpack(2);
    const int file = memfd_create("packer", 0);
    CHECK(write(file, in_file, kPage) == kPage);
    CHECK(mmap(in_file, kPage, kReadExecute, MAP_SHARED | MAP_FIXED, file, 0) == in_file);
    CHECK(call_with(in_file, 103) == 7);
    return 0;
}
