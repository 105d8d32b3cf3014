// mode: snapshot
// output: native
// Some is written before the snapshot, and some is still in the C library's buffer then.
#include "tests/behaviours/behaviour.h"

int main(void) {
    CHECK(takes(STDOUT_FILENO, "written early\n"));
    CHECK(takes(dup(STDOUT_FILENO), "written early to a copy\n"));
    printf("buffered early\n");

    // On its own the program is given no input, so any will do.
    char input[8];
    CHECK(read(STDIN_FILENO, input, sizeof input) >= 0);
    CHECK(takes(STDOUT_FILENO, "written late\n"));
    printf("buffered late\n");
    return 0;
}
