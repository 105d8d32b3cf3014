// runs: 20000
// The same, the other way round.
#include "tests/puzzles/puzzle.h"

static int is_solved(const uint8_t* input, size_t size) {
    return size >= 40 && hidden(big(input + 3, 2)) == 0xbeef &&
           hidden(big(input + 9, 4)) == 0x1badc0de &&
           hidden(big(input + 29, 8)) == 0x0123456789abcdef;
}
