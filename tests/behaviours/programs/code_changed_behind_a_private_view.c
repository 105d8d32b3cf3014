// A private mapping shows the changes to its file.
#include "tests/behaviours/code.h"

int main(void) {
    CHECK(holds_input(0));
    const int files[] = {memfd_create("code", 0), open("code", O_RDWR | O_CREAT, 0700)};
    for (int i = 0; i < 2; ++i) {
        CHECK(ftruncate(files[i], kPage) == 0);
        unsigned char* shared = mmap(NULL, kPage, kReadWrite, MAP_SHARED, files[i], 0);
        unsigned char* private = mmap(NULL, kPage, kReadExecute, MAP_PRIVATE, files[i], 0);
        for (int value = 1; value < 4; ++value) {
            write_function(shared, value);
            CHECK(call(private) == value);
        }
        CHECK(pwrite(files[i], "\x09", 1, 1) == 1 && call(private) == 9);
    }
    return 0;
}
