// runs: 60000
// The payload must change, and its sum with it.
#include "tests/puzzles/puzzle.h"

static int is_solved(const uint8_t* input, size_t size) {
    if (size < 24) return 0;
    uint32_t sum = 1;
    for (size_t i = 4; i < 24; ++i) sum = (sum * 16777619) ^ input[i];
    if (hidden(sum) != big(input, 4)) return 0;
    return hidden(little(input + 8, 4)) == 0xfeedface &&
           hidden(little(input + 16, 4)) == 0xdecafbad;
}
