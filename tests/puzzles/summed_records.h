/// A format with a sum in each record, and one over the file. A puzzle defines the sum.
#pragma once

#define HAS_SEED
#define LARGEST_INPUT 4096
#include "tests/puzzles/puzzle.h"

static uint32_t sum_of(const uint8_t* bytes, size_t size);

/// Records of a size, a type, a payload and the sum of those two; and then the sum of all.
static size_t make_seed(uint8_t* seed) {
    size_t size = 0;
    for (int type = 1; type <= 2; ++type, size += 21) {
        seed[size] = 0;
        seed[size + 1] = 14;
        seed[size + 2] = type;
        memcpy(seed + size + 3, "some payload..", 14);
        store_big(seed + size + 17, 4, sum_of(seed + size + 2, 15));
    }
    store_big(seed + size, 4, sum_of(seed, size));
    return size + 4;
}

static int is_solved(const uint8_t* input, size_t size) {
    if (size < 4) return 0;
    size -= 4;
    if (hidden(sum_of(input, size)) != big(input + size, 4)) return 0;
    int is_armed = 0;
    for (size_t at = 0; at + 7 <= size;) {
        const size_t length = big(input + at, 2);
        const uint8_t* const record = input + at + 2;
        at += length + 7;
        if (at > size || hidden(sum_of(record, length + 1)) != big(record + length + 1, 4))
            return 0;
        if (length < 8) continue;
        if (record[0] == 1 && hidden(little(record + 1, 4)) == 0xfeedface) is_armed = 1;
        if (hidden(is_armed) && hidden(record[0]) == 0x9c && hidden(length) > 100) return 1;
    }
    return 0;
}
