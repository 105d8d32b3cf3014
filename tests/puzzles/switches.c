// runs: 30000
// A sparse switch, and a dense one far from zero.
#include "tests/puzzles/puzzle.h"

static int is_solved(const uint8_t* input, size_t size) {
    if (size < 8) return 0;
    switch (little(input, 4)) {
        case 0x11111111: return close(100) == 0;
        case 0x2badf00d: break;
        case 0x5ca1ab1e: return dup(100) == 0;
        case 0x7e57ab1e: return isatty(100);
        default: return 0;
    }
    switch ((uint32_t)little(input + 4, 4)) {
        case 0x600d0000: return close(100) == 0;
        case 0x600d0001: return dup(100) == 0;
        case 0x600d0002: return isatty(100);
        case 0x600d0003: return 1;
        case 0x600d0004: return fsync(100) == 0;
        case 0x600d0005: return fchdir(100) == 0;
        default: return 0;
    }
}
