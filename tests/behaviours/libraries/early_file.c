// A constructor opens a file that each run then reads.
#include "tests/behaviours/behaviour.h"

static int file;

__attribute__((constructor)) static void start(void) {
    file = open("/proc/self/exe", O_RDONLY);
    spin(777);
}

int from_library(void) {
    char magic[4];
    return read(file, magic, sizeof magic) == 4 && memcmp(magic, "\177ELF", 4) == 0;
}
