// runs: 30000
// Each field lies past the end of an input that has the one before.
#define LARGEST_INPUT 32768
#include "tests/puzzles/puzzle.h"

static int is_solved(const uint8_t* input, size_t size) {
    (void)size;
    return hidden(little(input, 8)) == 0x1badd00dfeedc0de &&
           hidden(little(input + 96, 8)) == 0x6c6f6e6765722121 &&
           hidden(big(input + 5000, 4)) == 0xdecafbad &&
           hidden(little(input + 30000, 8)) == 0x0123456789abcdef;
}
