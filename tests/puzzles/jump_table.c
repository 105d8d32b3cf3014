// runs: 30000
// The switch compares its number only after it has subtracted the lowest case.
#include "tests/puzzles/puzzle.h"

static int is_solved(const uint8_t* input, size_t size) {
    if (size < 8) return 0;
    switch ((uint32_t)big(input + 2, 4)) {
        case 0x51a7e300: return getpid() < 0;
        case 0x51a7e301: return getppid() < 0;
        case 0x51a7e302: return getpgrp() < 0;
        case 0x51a7e303: return 1;
        case 0x51a7e304: return dup(0) < 0;
        case 0x51a7e305: return isatty(0);
        default: return 0;
    }
}
