// stepping: slow
// Functions all over a large mapping, some across pages, of which one changes at a time. The
// mapping is unsealed, or unmapped and made again.
// mode: snapshot
#include "tests/behaviours/code.h"

enum { kPages = 160, kFunctions = kPages - 1 };

static unsigned char* function_at(unsigned char* pages, int index) {
    return pages + ((index + 1) * kPage) - 1 - (index % 2 * 100);
}

int main(void) {
    CHECK(holds_input(0));
    int values[kFunctions] = {0};
    unsigned char* pages = map_pages(kPages, kReadWrite);
    for (int round = 0; round < kFunctions; ++round) {
        values[round * 7 % kFunctions] = round << 8;
        if (round % 40 == 0) {
            CHECK(munmap(pages, kPages * kPage) == 0);
            pages = map_pages(kPages, kReadWrite);
        }
        CHECK(mprotect(pages, kPages * kPage, kReadWrite) == 0);
        for (int i = 0; i < kFunctions; ++i) write_function(function_at(pages, i), values[i]);
        CHECK(mprotect(pages, kPages * kPage, kReadExecute) == 0);
        for (int i = 0; i < kFunctions; ++i) CHECK(call(function_at(pages, i)) == values[i]);
    }
    return 0;
}
