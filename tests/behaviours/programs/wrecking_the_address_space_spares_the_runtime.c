// counts: 777
// edges: vary
// It unmaps, maps over and protects whatever is writable and executable, or shared: nothing of its
// own.
#include "tests/behaviours/behaviour.h"

int main(void) {
    static char maps[1 << 16];
    CHECK(fread(maps, 1, sizeof maps - 1, fopen("/proc/self/maps", "r")) > 0);
    for (char* line = strtok(maps, "\n"); line != NULL; line = strtok(NULL, "\n")) {
        char* start = (char*)strtoul(line, &line, 16);
        const size_t size = (char*)strtoul(line + 1, &line, 16) - start;
        if (strncmp(line, " rwxp", 5) != 0 && strncmp(line, " rw-s", 5) != 0) continue;
        mprotect(start, size, PROT_NONE);
        madvise(start, size, MADV_DONTNEED);
        CHECK(mmap(start, size, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
              MAP_FAILED);
        munmap(start, size);
    }
    char* large =
        mmap(NULL, 1L << 32, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(large != MAP_FAILED);
    for (long at = 0; at < 1L << 32; at += 1L << 24) large[at] = 1;
    spin(777);
    return 0;
}
