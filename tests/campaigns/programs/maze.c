// `treasure` lies behind a call through a pointer, and three compares.
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

static volatile uint32_t input[4];

__attribute__((noinline)) void treasure(void) {
    _exit(7);
}

static volatile int stays = 1;

__attribute__((noinline)) void never_run(void) {
    _exit(8);
}

__attribute__((noinline)) static void leave(void) {
    if (stays) _exit(0);
}

static void dead_end(void) {
    leave();
    never_run();
}

static void way(void) {
    if (input[1] == 0x11223344 && input[2] == 0x55667788 && input[3] == 0x99aabbcc) treasure();
}

int main(void) {
    static void (*const volatile kWays[])(void) = {dead_end, way};
    if (read(STDIN_FILENO, (void*)input, sizeof input) > 0) kWays[input[0] % 2]();
    return 0;
}
