// mode: snapshot
#include "tests/behaviours/behaviour.h"

int main(void) {
    const int file = open("file", O_CREAT | O_RDWR, 0600);
    CHECK(takes(file, "a"));
    const volatile char* const view = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file, 0);

    TAKE_INPUT();
    CHECK(*view == 'a' && pwrite(file, "b", 1, 0) == 1 && *view == 'b');
    return 0;
}
