// stepping: slow
// Within 1 GiB of its image, its heap and its mappings, only the program's own memory can be read.
// tracers: translated
// edges: vary
#include <sys/auxv.h>

#include "tests/behaviours/behaviour.h"

static char global;
static int sink[2];

__attribute__((noinline)) static int is_readable(uintptr_t address) {
    char byte = 0;
    return write(sink[1], (void*)address, 1) == 1 && read(sink[0], &byte, 1) == 1;
}

static void check_empty(uintptr_t from, long direction) {
    for (long distance = 1L << 20; distance <= 1L << 30; distance += 1L << 18)
        CHECK(!is_readable(from + (direction * distance)));
}

int main(void) {
    CHECK(pipe(sink) == 0 && is_readable((uintptr_t)&global));
    const uintptr_t heap = (uintptr_t)sbrk(0);
    for (long direction = -1; direction <= 1; direction += 2) {
        check_empty((uintptr_t)&global, direction);
        check_empty(heap, direction);
        CHECK(!is_readable((uintptr_t)&global + (direction * (1L << 31))));
    }
    // The loader is the highest of its mappings, and a new one is the lowest.
    check_empty(getauxval(AT_BASE), 1);
    check_empty((uintptr_t)mmap(NULL, 1 << 22, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), -1);
    return 0;
}
