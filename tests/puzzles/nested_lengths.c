// runs: 30000
// Three lengths must agree exactly, and the innermost record must grow.
#define HAS_SEED
#define LARGEST_INPUT 4096
#include "tests/puzzles/puzzle.h"

static size_t make_seed(uint8_t* seed) {
    static const char kSeed[] =
        "BOX1\0\0\0\x13"
        "L\0\x0d"
        "I\x08"
        "abcdefgh"
        "end"
        "fin";
    memcpy(seed, kSeed, sizeof kSeed);
    return sizeof kSeed - 1;
}

static int is_solved(const uint8_t* input, size_t size) {
    if (size < 16 || hidden(big(input, 4)) != 0x424f5831) return 0;
    const size_t outer = big(input + 4, 4);
    if (hidden(outer + 8) != size || memcmp(input + size - 3, "fin", 3) != 0) return 0;
    const size_t middle = big(input + 9, 2);
    if (input[8] != 'L' || hidden(middle + 6) != outer || memcmp(input + 8 + middle, "end", 3) != 0)
        return 0;
    const size_t inner = input[12];
    if (input[11] != 'I' || hidden(inner + 5) != middle) return 0;
    return hidden(inner) == 201 && hidden(little(input + 200, 4)) == 0xfeedface;
}
