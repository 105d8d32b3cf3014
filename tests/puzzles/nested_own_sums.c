// runs: 60000
// The sum is of no known kind.
#include "tests/puzzles/summed_records.h"

static uint32_t sum_of(const uint8_t* bytes, size_t size) {
    uint32_t sum = 77;
    for (size_t i = 0; i < size; ++i) sum = (sum ^ bytes[i]) * 0x9e3779b1;
    return sum;
}
