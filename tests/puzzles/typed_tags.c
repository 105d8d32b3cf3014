// runs: 20000
// A tag is searched for in a long table, and each tag must have its own type. One loop and one
// compare serve them all, so no tag has an edge of its own until its type is right.
#define HAS_SEED
#include "tests/puzzles/puzzle.h"

enum { kTags = 120, kWanted = 60 };

static uint32_t scrambled(uint32_t number) {
    number = (number + 1) * 0x9e3779b1;
    return (number ^ (number >> 15)) * 0x85ebca6b;
}

static size_t make_seed(uint8_t* seed) {
    store_big(seed, 4, scrambled(1));
    store_big(seed + 4, 4, scrambled(kTags + 1));
    return 8;
}

static int is_solved(const uint8_t* input, size_t size) {
    static volatile uint32_t tags[kTags];
    static volatile uint32_t types[kTags];
    static volatile uint8_t solves[kTags] = {[kWanted] = 1};
    for (uint32_t i = 0; hidden(i) < kTags; ++i) {
        tags[i] = scrambled(i);
        types[i] = scrambled(kTags + i);
    }
    if (size < 8) return 0;
    for (size_t i = 0; hidden(i) < kTags; ++i) {
        if (tags[i] == (uint32_t)big(input, 4))
            return types[i] == (uint32_t)big(input + 4, 4) && solves[i];
    }
    return 0;
}
