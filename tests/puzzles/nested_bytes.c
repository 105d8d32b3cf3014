// Four nested byte tests with no calls: each level must be new coverage.
#include "tests/behaviours/behaviour.h"

int main(void) {
    volatile char input[8] = {0};
    if (read(STDIN_FILENO, (char*)input, sizeof input) < 4) return 0;
    if (input[0] == 'F' && input[1] == 'u' && input[2] == 'z' && input[3] == 'z') write_to_null();
    return 0;
}
