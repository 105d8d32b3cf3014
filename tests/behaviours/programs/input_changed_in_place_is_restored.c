// arguments: @@
#include "tests/behaviours/behaviour.h"

int main(int argc, char** argv) {
    CHECK(argc == 2);
    const int input = open(argv[1], O_RDWR);
    CHECK(holds_input(input) && write(input, "more", 4) == 4);
    return fchmod(input, 0);
}
