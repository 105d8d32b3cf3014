// runs: 20000
// Values of 16, 32 and 64 bits.
#include "tests/puzzles/puzzle.h"

static int is_solved(const uint8_t* input, size_t size) {
    return size >= 40 && hidden(little(input + 3, 2)) == 0xbeef &&
           hidden(little(input + 9, 4)) == 0x1badc0de &&
           hidden(little(input + 29, 8)) == 0x0123456789abcdef;
}
