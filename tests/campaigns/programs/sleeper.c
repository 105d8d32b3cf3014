// Sleeps for the milliseconds of its argument, and then reads its input and sleeps for those of
// that. It crashes on `crash`.
#include "tests/behaviours/behaviour.h"

static void sleep_for(const char* text) {
    const long time = atol(text);
    nanosleep(&(struct timespec){time / 1000, time % 1000 * 1000000}, NULL);
}

int main(int argc, char** argv) {
    char input[16] = {0};
    if (argc > 1) sleep_for(argv[1]);
    CHECK(read(STDIN_FILENO, input, sizeof input - 1) >= 0);
    if (strcmp(input, "crash") == 0) write_to_null();
    sleep_for(input);
    return 0;
}
