// runs: 30000
// Each byte goes through a table before it is compared.
#include "tests/puzzles/puzzle.h"

static int is_solved(const uint8_t* input, size_t size) {
    static const char kKey[] = "a key of twenty-four ...";
    static uint8_t table[256];
    for (int i = 0; i < 256; ++i) table[i] = hidden((i * 167) + 13) ^ 0x5a;
    if (size < 32) return 0;
    for (size_t i = 0; hidden(i) < sizeof kKey - 1; ++i) {
        if (table[input[i + 4]] != (uint8_t)kKey[i]) return 0;
    }
    return 1;
}
