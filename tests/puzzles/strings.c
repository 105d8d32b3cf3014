// runs: 30000
// Through the C library, inlined, and in a loop of its own.
#include "tests/puzzles/puzzle.h"

static int is_solved(const uint8_t* input, size_t size) {
    const char* const text = (const char*)input;
    if (size < 90 || strncmp(text, "GET /secret", hidden(11)) != 0) return 0;
    if (memcmp(text + 12, "sixteen at a go!", 16) != 0) return 0;
    const char* const word = (const char*)hidden((uintptr_t)"one letter after another");
    for (size_t i = 0; word[i] != 0; ++i) {
        if (text[30 + i] != word[i]) return 0;
    }
    return strcmp(text + 60, "and then it ends") == 0;
}
