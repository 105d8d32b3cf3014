// `treasure` lies behind six compares. Each one that fails leads to 64 that go nowhere.
#include <stdint.h>
#include <unistd.h>

static volatile uint32_t input[8];
static volatile uint32_t hits;

#define ONE(n) \
    if (input[7] == 0x9e3779b9U * ((n) + 1)) ++hits;
#define FOUR(n) ONE(n) ONE((n) + 1) ONE((n) + 2) ONE((n) + 3)
#define SIXTEEN(n) FOUR(n) FOUR((n) + 4) FOUR((n) + 8) FOUR((n) + 12)
#define SIXTY_FOUR(n) SIXTEEN(n) SIXTEEN((n) + 16) SIXTEEN((n) + 32) SIXTEEN((n) + 48)
#define STEP(index, key)         \
    if (input[index] != (key)) { \
        SIXTY_FOUR((index) * 64) \
        return 0;                \
    }

__attribute__((noinline)) void treasure(void) {
    _exit(7);
}

int main(void) {
    if (read(STDIN_FILENO, (void*)input, sizeof input) != sizeof input) return 0;
    STEP(0, 0x11223344)
    STEP(1, 0x55667788)
    STEP(2, 0x99aabbcc)
    STEP(3, 0xddeeff01)
    STEP(4, 0x13243546)
    STEP(5, 0x5768798a)
    treasure();
}
