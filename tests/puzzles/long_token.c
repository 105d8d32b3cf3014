// Sixteen bytes that are compared at once, which only a dictionary can give.
#include "tests/behaviours/behaviour.h"

int main(void) {
    char input[64] = {0};
    if (read(STDIN_FILENO, input, sizeof input - 1) > 0 && strstr(input, "open sesame, now"))
        abort();
    return 0;
}
