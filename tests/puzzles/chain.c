// runs: 30000
// Each value is reached only past the last, and one lies in a narrow range.
#include "tests/puzzles/puzzle.h"

static int is_solved(const uint8_t* input, size_t size) {
    if (size < 100 || hidden(little(input, 4)) != 0x464c457f ||
        hidden(big(input + 4, 8)) != 0x1122334455667788)
        return 0;
    if ((int16_t)hidden(little(input + 12, 2)) != -12345 || hidden(big(input + 20, 3)) != 0xc0ffee)
        return 0;
    const uint32_t value = hidden(little(input + 90, 4));
    return value > 2000000000 && hidden(value) < 2000000002 &&
           hidden(little(input + 96, 4)) == value + 77777;
}
