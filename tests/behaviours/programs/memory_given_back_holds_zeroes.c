// mode: snapshot
#include "tests/behaviours/behaviour.h"

int main(void) {
    const int kind = MAP_PRIVATE | MAP_ANONYMOUS;
    char* const memory = mmap(NULL, 8192, PROT_READ | PROT_WRITE, kind, -1, 0);
    memory[0] = memory[4096] = 1;
    CHECK(holds_input(STDIN_FILENO) && memory[0] == 1);
    CHECK(mmap(memory, 4096, PROT_NONE, kind | MAP_FIXED, -1, 0) == memory);
    CHECK(mprotect(memory, 4096, PROT_READ | PROT_WRITE) == 0);
    return memory[0] == 0 && memory[4096] == 1 ? 0 : 1;
}
