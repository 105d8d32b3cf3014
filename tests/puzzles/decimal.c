// runs: 20000
// Numbers that the C library parses.
#include "tests/puzzles/puzzle.h"

static int is_solved(const uint8_t* input, size_t size) {
    char* rest = NULL;
    return size > 8 && strtol((const char*)input, &rest, 10) == 918273645 &&
           strtol(rest, NULL, 10) == -5550123;
}
