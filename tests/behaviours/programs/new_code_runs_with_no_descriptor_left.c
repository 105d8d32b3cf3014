#include <sys/resource.h>

#include "tests/behaviours/behaviour.h"

int main(void) {
    const struct rlimit few = {8, 8};
    CHECK(setrlimit(RLIMIT_NOFILE, &few) == 0);
    while (dup(STDIN_FILENO) >= 0) {
    }
    unsigned char* code =
        mmap(NULL, 4096, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *(volatile unsigned char*)code = 0xc3;  // ret
    ((void (*)(void))code)();
    return holds_input(STDIN_FILENO) ? 0 : 1;
}
